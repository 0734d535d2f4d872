load("//tools/bazel:cc.bzl", "library", "test_program")

library(
    name = "interpreter",
    testonly = True,
    srcs = [
        "program.cc",
        "run.cc",
    ],
    hdrs = [
        "program.h",
        "run.h",
    ],
    deps = ["//kernels/cuda:driver"],
)

test_program(
    name = "ptx_test",
    srcs = ["ptx_test.cc"],
    data = [
        "//kernels/cuda:device_kernels.ptx",
        "//kernels/cuda/variants:device_variants.ptx",
    ],
    deps = [
        ":interpreter",
        "//kernels/cuda/variants:emulated",
        "//tests/support:keys",
    ],
)
