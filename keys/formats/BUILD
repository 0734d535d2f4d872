load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_service"])

library(
    name = "formats",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = ["//keys/public"],
)
