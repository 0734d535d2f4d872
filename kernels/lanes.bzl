"""Builds the lane kernels for one instruction set."""

load("@rules_cc//cc:defs.bzl", "cc_library")

_TUNING = [
    # The rounds are written in a good order. These passes would lengthen their critical path and
    # the lives of their values.
    "-fno-tree-reassoc",
    "-fno-tree-ter",
    "-fno-schedule-insns2",
    # Keep whole messages and states in registers instead of copying them as blocks of memory.
    "--param=sra-max-scalarization-size-Ospeed=8192",
    "-mstringop-strategy=vector_loop",
    # WipeKernelStack in cpu_driver.cc relies on this bound.
    "-Wframe-larger-than=40960",
]

def lane_kernels(name, copts = [], **kwargs):
    """Declares the library. Nothing in it may run before the CPU is known to support `copts`.

    Args:
      name: the library's name.
      copts: the instruction set's flags.
      **kwargs: passed to cc_library.
    """
    cc_library(
        name = name,
        copts = _TUNING + copts,
        visibility = [
            "//kernels:__pkg__",
            "//tests:__pkg__",
        ],
        deps = ["//kernels:lanes"],
        **kwargs
    )
