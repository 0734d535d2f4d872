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
    deps = [
        "//base:cpu_limit",
        "//base:parallel",
        "//base:team",
        "//kernels/cpu",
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
