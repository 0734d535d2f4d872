load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_service"])

library(
    name = "marks",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = ["//schemes"],
)
