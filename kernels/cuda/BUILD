load("//tools/bazel:cc.bzl", "library")
load("//tools/bazel:cuda.bzl", "cuda_object")
load("//tools/bazel:sanitizers.bzl", "when_sanitized")

package(default_visibility = ["//:uses_kernels"])

BODIES = [
    "device/bodies.h",
    "device/halves.h",
    "device/kernel_table.h",
    "device/kernels.h",
    "device/launch.h",
    "device/thread_lanes.h",
    "device/warp.h",
]

# For nvcc.
filegroup(
    name = "device_headers",
    srcs = BODIES + [
        "device/short_loops.h",
        "//kernels/algorithms:headers",
        "//kernels/core:tree_input.h",
        "//kernels/hash:headers",
        "//schemes/core:tree.h",
    ],
)

cuda_object(
    name = "device_kernels",
    src = "device/device_kernels.cu",
    hdrs = [":device_headers"],
)

library(
    name = "emulated_kernels",
    srcs = ["emulator/emulated_kernels.cc"],
    hdrs = BODIES,
    # The emulator hashes whole XMSS keys one lane at a time. It keeps every bounds and UB check; the
    # lifetimes of locals in the same templates are checked through the CPU kernels.
    copts = when_sanitized(
        [
            "-O2",
            "-fpeel-loops",
            "--param=max-completely-peel-times=5",
            "-fno-sanitize-address-use-after-scope",
            "--param=asan-use-after-return=0",
        ],
        "full",
    ),
    instrumented = "full",
    precompiled = None,
    deps = ["//kernels/algorithms"],
)

library(
    name = "cards",
    srcs = [
        "card_backend.cc",
        "cards.cc",
        "emulator/emulated_warp.cc",
        "emulator/emulated_warp.h",
        "emulator/emulator.cc",
        "exit_guard.cc",
        "parcel.cc",
        "pipeline.cc",
    ],
    hdrs = [
        "card_backend.h",
        "cards.h",
        "emulator/emulator.h",
        "exit_guard.h",
        "parcel.h",
        "pipeline.h",
    ],
    implementation_deps = select({
        "//tools/bazel:without_cuda": [":no_cuda_driver"],
        "//conditions:default": [":cuda_driver"],
    }),
    deps = [":driver"],
)

library(
    name = "driver",
    hdrs = ["driver.h"],
    deps = [
        ":emulated_kernels",
        "//kernels/core",
    ],
)

library(
    name = "cuda_driver",
    srcs = [
        "cuda_driver.cc",
        ":device_kernels.pic.o",
    ],
    deps = [
        ":driver",
        "@conda//:cuda_runtime",
    ],
)

library(
    name = "no_cuda_driver",
    srcs = ["no_cuda_driver.cc"],
    deps = [":driver"],
)
