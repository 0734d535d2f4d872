load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_service"])

library(
    name = "rpc",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//base:team",
        "//keys/sealing",
        "@conda//:grpc",
    ],
)
