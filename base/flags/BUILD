load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_service"])

# For programs only, so that no library links CLI11.
library(
    name = "flags",
    srcs = ["flags.cc"],
    hdrs = ["flags.h"],
    precompiled = None,
    deps = [
        "@conda//:abseil",
        "@conda//:cli11",
    ],
)
