load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_schemes"])

library(
    name = "k2sn",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = ["//schemes/core"],
)
