load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_kernels"])

exports_files(["tree_input.h"])

library(
    name = "tree_input",
    hdrs = ["tree_input.h"],
    deps = ["//schemes/core:tree"],
)

library(
    name = "core",
    srcs = ["backend.cc"],
    hdrs = ["backend.h"],
    deps = [
        ":tree_input",
        "//schemes",
    ],
)
