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
    srcs = [
        "backend.cc",
        "guarded_thread.cc",
    ],
    hdrs = [
        "backend.h",
        "guarded_thread.h",
    ],
    deps = [
        ":tree_input",
        "//schemes",
    ],
)
