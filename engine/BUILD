load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_service"])

# All but the cards: a user of this target names its DeviceSources.
library(
    name = "core",
    srcs = glob(
        ["**/*.cc"],
        exclude = ["devices/this_machine.cc"],
    ),
    hdrs = glob(["**/*.h"]),
    copts = ["-fopenmp"],
    # The precompiled headers do not go with -fopenmp.
    precompiled = None,
    deps = [
        "//base:cpu_limit",
        "//base:parallel",
        "//kernels/cpu",
        "@conda//:openmp",
    ],
)

library(
    name = "engine",
    srcs = ["devices/this_machine.cc"],
    visibility = ["//visibility:public"],
    deps = [
        ":core",
        "//kernels/cuda:cards",
    ],
)
