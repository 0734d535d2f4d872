load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_service"])

# Apart, so that Arm's kernels can be tested without the time to compile the rest.
SELF_TEST = [
    "devices/known_answers.*",
    "devices/self_test.*",
]

library(
    name = "self_test",
    srcs = glob([name + "cc" for name in SELF_TEST]),
    hdrs = glob([name + "h" for name in SELF_TEST]),
    deps = ["//kernels/core"],
)

# All but the cards: a user of this target names its DeviceSources.
library(
    name = "core",
    srcs = glob(
        ["**/*.cc"],
        exclude = SELF_TEST + ["devices/this_machine.cc"],
    ),
    hdrs = glob(
        ["**/*.h"],
        exclude = SELF_TEST,
    ),
    deps = [
        ":self_test",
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
