load("//tools/bazel:cc.bzl", "library", "program")

package(default_visibility = ["//:tops"])

exports_files(["keygrove.h"])

library(
    name = "header",
    hdrs = ["keygrove.h"],
)

library(
    name = "verify",
    srcs = [
        "boundary.cc",
        "message.cc",
        "public_key.cc",
    ],
    hdrs = [
        "boundary.h",
        "message.h",
        "public_key.h",
    ],
    deps = [
        ":header",
        "//client/signing:verifier",
        "//keys/formats",
    ],
    alwayslink = True,
)

library(
    name = "c",
    srcs = [
        "generate.cc",
        "protection.cc",
        "protection.h",
        "sealing.cc",
        "shared_signer.cc",
        "shared_signer.h",
        "signer.cc",
        "waiting.cc",
        "waiting.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":verify",
        "//client/signing:signer",
        "//signing:finish_key",
        "//signing:new_key",
        "//signing:unseal",
    ],
    alwayslink = True,
)

# Only for what is installed: a program that links :c shares its libcrypto, and configures that itself.
library(
    name = "private_openssl",
    srcs = ["private_openssl.cc"],
    precompiled = None,
    deps = ["@conda//:openssl"],
    alwayslink = True,
)

program(
    name = "libkeygrove.so.1",
    srcs = [],
    additional_linker_inputs = ["exports.map"],
    dynamic_deps = ["//kernels/cpu:shared"],
    linkopts = [
        "-Wl,-soname,libkeygrove.so.1",
        "-Wl,--version-script=$(location exports.map)",
        # Its tables are never freed, so loading it again and again would leak them.
        "-Wl,-z,defs,-z,nodelete",
    ],
    linkshared = True,
    deps = [
        ":c",
        ":private_openssl",
    ],
)
