"""The programs as tools/package installs them.

keygrove and keygroved are one file, since they share the service, the kernels and the device code, and
so nearly all of their size. A launcher stands before it, and sends `sign` and `verify` to a small program.
"""

load("@conda//:prefix.bzl", "TOOL")
load("//tools/bazel:cc.bzl", "program")

# Each program's own object, with a new name for its main.
MAINS = {
    "KeygroveMain": "//client:keygrove",
    "KeygrovedMain": "//service:keygroved",
}

[filegroup(
    name = main + "_object",
    srcs = [label],
    output_group = "compilation_outputs",
) for main, label in MAINS.items()]

[genrule(
    name = main,
    srcs = [main + "_object"],
    outs = [main + ".pic.o"],
    cmd = "%sobjcopy --redefine-sym main=%s $< $@" % (TOOL, main),
) for main in MAINS]

program(
    name = "keygrove",
    srcs = ["main.cc"] + [main + ".pic.o" for main in MAINS],
    dynamic_deps = ["//kernels/cpu:shared"],
    precompiled = None,
    deps = [
        "//client:command_deps",
        "//service",
    ],
)

program(
    name = "launcher",
    srcs = ["launcher.cc"],
    precompiled = None,
)

program(
    name = "keygrove-signing",
    srcs = ["signing.cc"],
    dynamic_deps = ["//kernels/cpu:shared"],
    deps = ["//client:signing_commands"],
)
