load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:cuda.bzl", "cuda_object")
load("//tools/bazel:precompiled.bzl", "BASE_HEADERS")

package(default_visibility = ["//:uses_kernels"])

BODIES = [
    "bodies.h",
    "kernels.h",
    "launch.h",
    "thread_lanes.h",
]

cuda_object(
    name = "device_kernels",
    src = "device_kernels.cu",
    hdrs = BODIES + [
        "//kernels:lane_headers",
        "//schemes:tree.h",
    ],
)

cc_library(
    name = "emulated_kernels",
    srcs = ["emulated_kernels.cc"],
    hdrs = BODIES,
    deps = ["//kernels:lanes"],
)

cc_library(
    name = "cards",
    srcs = [
        "cards.cc",
        "ceiling.cc",
        "emulator.cc",
        "pipeline.cc",
    ] + select({
        "//tools/bazel:without_cuda": ["no_cuda_driver.cc"],
        "//conditions:default": [
            "cuda_driver.cc",
            ":device_kernels",
        ],
    }),
    hdrs = [
        "cards.h",
        "ceiling.h",
        "driver.h",
        "emulator.h",
        "pipeline.h",
    ],
    copts = BASE_HEADERS,
    deps = [
        ":emulated_kernels",
        "//kernels:backend",
        "//tools/bazel:base_headers",
    ] + select({
        "//tools/bazel:without_cuda": [],
        "//conditions:default": ["@conda//:cuda_runtime"],
    }),
)
