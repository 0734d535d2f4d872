load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_schemes"])

exports_files(["tree.h"])

# All that the kernels know of the schemes.
library(
    name = "tree",
    hdrs = ["tree.h"],
)

library(
    name = "core",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = ["tree.h"],
    ),
    deps = [
        ":tree",
        "//base",
    ],
)
