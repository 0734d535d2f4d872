load("@conda//:prefix.bzl", "IS_ARM")
load("//tools/bazel:cc.bzl", "program")

ONLY_ARM = [] if IS_ARM else ["//tools/bazel:incompatible"]

program(
    name = "probe",
    srcs = ["probe.cc"],
    # So that a trace has the addresses of the disassembly.
    linkopts = ["-no-pie"],
    target_compatible_with = ONLY_ARM,
    deps = [
        "//engine:self_test",
        "//kernels/cpu",
    ],
)

program(
    name = "without_crypto.so",
    srcs = ["without_crypto.cc"],
    linkopts = ["-ldl"],
    linkshared = True,
    precompiled = None,
    target_compatible_with = ONLY_ARM,
)
