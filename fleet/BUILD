load("//tools/bazel:cc.bzl", "library")
load("//tools/bazel:sanitizers.bzl", "NO_NULL_CHECKS", "when_sanitized")

package(default_visibility = ["//:tops"])

# What a server needs too.
DEVICES = [
    "devices/*",
    "list/*",
]

library(
    name = "devices",
    srcs = [file for file in glob(DEVICES) if file.endswith(".cc")],
    hdrs = [file for file in glob(DEVICES) if file.endswith(".h")],
    copts = when_sanitized(NO_NULL_CHECKS),
    visibility = [
        "//:tops",
        "//service:__pkg__",
    ],
    deps = [
        "//base:json_line",
        "//keys/sealing",
        "@conda//:json",
        "@conda//:utf8proc",
    ],
)

library(
    name = "fleet",
    srcs = glob(
        ["*/*.cc"],
        exclude = DEVICES,
    ),
    hdrs = glob(
        ["*/*.h"],
        exclude = DEVICES,
    ),
    copts = when_sanitized(NO_NULL_CHECKS),
    precompiled = "rpc",
    deps = [
        ":devices",
        "//client/remote",
        "//proto:fleet",
        "//proto:fleet_service",
    ],
)
