load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tools/bazel:precompiled.bzl", "RPC_HEADERS")

package(default_visibility = ["//:uses_service"])

# What does not speak gRPC, and so can run under ThreadSanitizer.
CORE = [
    "access/policy.*",
    "audit/*",
    "job.*",
    "limits.h",
    "log.*",
    "messages.*",
    "operations/*",
    "process.*",
]

cc_library(
    name = "core",
    srcs = [file for file in glob(CORE) if file.endswith(".cc")],
    hdrs = [file for file in glob(CORE) if file.endswith(".h")],
    copts = RPC_HEADERS,
    deps = [
        "//engine",
        "//keys",
        "//proto:key_service",
        "//tools/bazel:rpc_headers",
        "@conda//:sqlite",
        "@conda//:toml",
    ],
)

cc_library(
    name = "service",
    srcs = glob(
        ["**/*.cc"],
        exclude = CORE + ["daemon/*"],
    ),
    hdrs = glob(
        ["**/*.h"],
        exclude = CORE + ["daemon/*"],
    ),
    copts = RPC_HEADERS,
    deps = [
        ":core",
        "//proto:health",
        "//tools/bazel:rpc_headers",
        "@conda//:grpc_reflection",
        "@conda//:prometheus",
    ],
)

cc_binary(
    name = "keygroved",
    srcs = glob(["daemon/*"]),
    copts = RPC_HEADERS,
    visibility = ["//visibility:public"],
    deps = [
        ":service",
        "//service/flags",
        "//tools/bazel:rpc_headers",
    ],
)
