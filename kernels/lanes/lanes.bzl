"""Builds the lane kernels for one instruction set."""

load("@conda//:prefix.bzl", "IS_ARM")
load("//tools/bazel:cc.bzl", "library")
load("//tools/bazel:sanitizers.bzl", "when_sanitized")

_TUNING = [
    # The rounds are written in a good order. These passes would lengthen their critical path and
    # the lives of their values.
    "-fno-tree-reassoc",
    "-fno-tree-ter",
    "-fno-schedule-insns2",
    # Keep whole messages and states in registers instead of copying them as blocks of memory.
    "--param=sra-max-scalarization-size-Ospeed=8192",
    # On Arm GCC also schedules before it assigns registers, which makes it spill the states.
    "-fno-schedule-insns" if IS_ARM else "-mstringop-strategy=vector_loop",
    # WipeKernelStack relies on this bound, which is kMaxFrameBytes in lane_kernel.h.
    "-Wframe-larger-than=40960",
]

# Unlike the other code, the kernels take longer to test than to compile.
_SANITIZED = [
    "-O1",
    "--param=asan-instrumentation-with-call-threshold=7000",
]

def lane_kernels(name, copts = [], for_arm = False, instrumented = "full", **kwargs):
    """Declares the library. Nothing in it may run before the CPU is known to support `copts`.

    Args:
      name: the library's name.
      copts: the instruction set's flags.
      for_arm: whether it is for Arm or for x86-64. The other's build passes over it.
      instrumented: as sanitizer_copts takes it.
      **kwargs: passed to the library.
    """
    library(
        name = name,
        copts = _TUNING + copts + when_sanitized(_SANITIZED, instrumented),
        instrumented = instrumented,
        precompiled = None,
        target_compatible_with = [] if for_arm == IS_ARM else ["//tools/bazel:incompatible"],
        visibility = ["//kernels/cpu:__pkg__"],
        deps = [
            "//kernels/algorithms",
            "//kernels/lanes",
        ],
        **kwargs
    )
