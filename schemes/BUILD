load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:precompiled.bzl", "BASE_HEADERS")

package(default_visibility = ["//:uses_schemes"])

exports_files(["tree.h"])

cc_library(
    name = "tree",
    hdrs = ["tree.h"],
)

cc_library(
    name = "schemes",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = ["tree.h"],
    ),
    copts = BASE_HEADERS,
    deps = [
        ":tree",
        "//tools/bazel:base_headers",
        "@conda//:abseil",
        "@conda//:openssl",
    ],
)
