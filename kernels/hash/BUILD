load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//kernels:__subpackages__"])

# For nvcc.
filegroup(
    name = "headers",
    srcs = glob(["*.h"]),
)

library(
    name = "hash",
    hdrs = glob(["*.h"]),
)
