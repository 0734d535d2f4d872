load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:precompiled.bzl", "BASE_HEADERS")

cc_library(
    name = "keys",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    copts = BASE_HEADERS,
    visibility = ["//:uses_service"],
    deps = [
        "//proto:key_file",
        "//schemes",
        "//tools/bazel:base_headers",
        "@conda//:json",
    ],
)
