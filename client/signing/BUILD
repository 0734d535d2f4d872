load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:precompiled.bzl", "BASE_HEADERS")

cc_library(
    name = "signing",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = BASE_HEADERS,
    visibility = ["//visibility:public"],
    deps = [
        "//engine",
        "//kernels:cpu_backend",
        "//keys",
        "//tools/bazel:base_headers",
    ],
)
