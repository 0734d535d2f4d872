load("//tools/bazel:cc.bzl", "program")

# //tools/libraries makes it fit for any host.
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
        # Every module exports the same names, so another's could otherwise end up in our lists.
        "-Wl,-Bsymbolic",
    ],
    linkshared = True,
    visibility = ["//:tops"],
    deps = [
        "//base",
        "//client/c:header",
        "@conda//:pkcs11",
    ],
)
