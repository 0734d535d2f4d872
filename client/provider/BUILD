load("//tools/bazel:cc.bzl", "program")

# As it is built, it shares the toolchain's libcrypto. //tools/libraries makes it fit for any host.
program(
    name = "keygrove.so",
    srcs = glob([
        "*.cc",
        "*.h",
    ]) + ["//client/c:libkeygrove.so.1"],
    additional_linker_inputs = ["exports.map"],
    linkopts = [
        "-Wl,--version-script=$(location exports.map)",
        "-Wl,-z,defs,-z,nodelete",
    ],
    linkshared = True,
    visibility = ["//:tops"],
    deps = [
        "//base",
        "//client/c:header",
    ],
)
