load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_schemes"])

library(
    name = "gmss",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = ["//schemes/core"],
)
