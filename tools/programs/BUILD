"""keygrove and keygroved as one file, which tools/package installs under both names.

The two share the service, the kernels and the device code, and so nearly all of their size.
"""

load("@conda//:prefix.bzl", "PREFIX")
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
    cmd = "%s/bin/x86_64-conda-linux-gnu-objcopy --redefine-sym main=%s $< $@" % (PREFIX, main),
) for main in MAINS]

program(
    name = "keygrove",
    srcs = ["main.cc"] + [main + ".pic.o" for main in MAINS],
    precompiled = None,
    deps = [
        "//base/program:flags",
        "//client",
        "//client/signing",
        "//fleet",
        "//service",
        "//signing:import",
        "//signing:unseal",
    ],
)
