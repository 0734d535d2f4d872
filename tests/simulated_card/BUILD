"""A stand-in for the CUDA runtime, which interprets the machine code that ships. Only tests use it.

interpreter/ runs one launch of a kernel, and runtime/ has the runtime's calls, rules and faults.
"""

load("//tools/bazel:cc.bzl", "library", "program", "test_program")
load("//tools/bazel:cuda.bzl", "NEEDS_CUDA", "cuda_object")
load(":machine_code.bzl", "machine_code")

package(default_testonly = True)

library(
    name = "interpreter",
    srcs = glob(["interpreter/*.cc"]),
    hdrs = glob(["interpreter/*.h"]),
    copts = ["-O3"],  # For the loops over a warp's lanes.
    precompiled = None,
    target_compatible_with = NEEDS_CUDA,
    deps = ["@conda//:abseil"],
)

# As a program's first dependency it comes before libcudart_static.a, from which the linker then
# takes nothing. If the program makes a call that is missing here, the linker takes the real runtime
# after all, and fails with a "multiple definition" of every other call.
library(
    name = "runtime",
    srcs = glob(["runtime/*.cc"]),
    hdrs = glob(["runtime/*.h"]),
    visibility = ["//bench:__pkg__"],
    deps = [
        ":interpreter",
        "@conda//:cuda_headers",
    ],
    alwayslink = True,
)

machine_code(
    name = "machine_code",
    objects = ["//kernels/cuda:device_kernels.pic.o"],
    visibility = ["//bench:__pkg__"],
)

# The real programs, linked from the same objects.

[filegroup(
    name = name + "_object",
    srcs = [label],
    output_group = "compilation_outputs",
) for name, label in {
    "keygrove": "//client:keygrove",
    "keygroved": "//service:keygroved",
}.items()]

program(
    name = "keygrove",
    srcs = [":keygrove_object"],
    data = [":machine_code"],
    deps = [
        ":runtime",
        "//client:command_deps",
    ],
)

program(
    name = "keygroved",
    srcs = [":keygroved_object"],
    data = [":machine_code"],
    deps = [
        ":runtime",
        "//base/program:flags",
        "//service",
    ],
)

program(
    name = "card_test",
    srcs = [],
    data = [":machine_code"],
    deps = [
        ":runtime",
        "//tests:card_cases",
    ],
)

program(
    name = "gpu",
    srcs = [],
    data = [":machine_code"],
    deps = [
        ":runtime",
        "//bench:gpu_main",
    ],
)

# The tests.

cuda_object(
    name = "sample_kernels",
    src = "sample_kernels.cu",
    hdrs = ["sample_kernels.h"],
)

machine_code(
    name = "sample_code",
    objects = [":sample_kernels.pic.o"],
)

test_program(
    name = "rules_test",
    srcs = [
        "interpreter_test.cc",
        "runtime_test.cc",
        "sample_kernels.h",
        "sample_machine.h",
        ":sample_kernels.pic.o",
    ],
    data = [":sample_code"],
    deps = [
        ":runtime",
        "//tests/support:testing",
    ],
)

test_program(
    name = "machine_code_test",
    srcs = [
        "machine_code_test.cc",
        "programs.h",
    ],
    data = [":card_test"],
    shard_count = 2,
    deps = [
        ":interpreter",
        "//tests/support:testing",
    ],
)

test_program(
    name = "faults_test",
    srcs = [
        "command_faults_test.cc",
        "programs.h",
        "server_faults_test.cc",
    ],
    data = [
        ":card_test",
        ":gpu",
        ":keygrove",
        ":keygroved",
        "//:programs",
    ],
    shard_count = 4,  # Many of its cases wait ten seconds for a limit.
    deps = ["//tests/support:daemon"],
)

test_program(
    name = "without_cuda_test",
    srcs = ["without_cuda_test.cc"],
    target_compatible_with = select({
        "//tools/bazel:without_cuda": [],
        "//conditions:default": ["//tools/bazel:incompatible"],
    }),
    deps = ["@conda//:gtest_main"],
)
