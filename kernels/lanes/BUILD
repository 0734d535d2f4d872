load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//kernels:__subpackages__"])

library(
    name = "lanes",
    hdrs = glob(["*.h"]),
    deps = [
        "//kernels/core:tree_input",
        "//kernels/hash",
    ],
)
