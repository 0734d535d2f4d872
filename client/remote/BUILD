load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//visibility:public"])

library(
    name = "remote",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    precompiled = "rpc",
    deps = [
        "//base:json_line",
        "//base:parallel",
        "//client:header",
        "//keys/formats",
        "//proto:health",
        "//proto:identity_service",
        "//proto:key_service",
        "//proto:signing_service",
        "//rpc",
        "//signing:finish_key",
    ],
)
