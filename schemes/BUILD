load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_schemes"])

library(
    name = "schemes",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//schemes/gmss",
        "//schemes/k2sn",
        "//schemes/lms",
        "//schemes/slhdsa",
        "//schemes/xmss",
    ],
)
