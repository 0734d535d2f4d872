load("//tools/bazel:cc.bzl", "library", "program")

library(
    name = "measure",
    srcs = ["measure.cc"],
    hdrs = ["measure.h"],
    deps = [
        "//engine",
        "@conda//:benchmark",
    ],
)

program(
    name = "cpu",
    srcs = [
        "cpu.cc",
        "instructions.cc",
        "instructions.h",
    ],
    deps = [":measure"],
)

library(
    name = "gpu_main",
    srcs = ["gpu.cc"],
    visibility = ["//tests:__subpackages__"],
    deps = [":measure"],
    alwayslink = True,
)

program(
    name = "gpu",
    srcs = [],
    deps = [":gpu_main"],
)

program(
    name = "signing",
    srcs = ["signing.cc"],
    deps = [":measure"],
)

program(
    name = "slhdsa",
    srcs = ["slhdsa.cc"],
    deps = [":measure"],
)

program(
    name = "twice",
    srcs = ["twice.cc"],
    deps = [":measure"],
)

program(
    name = "schemes",
    srcs = [
        "scheme_work.cc",
        "scheme_work.h",
        "schemes.cc",
    ],
    linkopts = ["-Wl,--wrap=EVP_MD_CTX_copy_ex"],
    deps = [":measure"],
)

program(
    name = "load",
    srcs = ["load.cc"],
    precompiled = "rpc",
    deps = [
        ":measure",
        "//client",
        "//fleet",
    ],
)

program(
    name = "host",
    srcs = [
        "cards/host_part.h",
        "cards/remembering_card.cc",
        "cards/remembering_card.h",
        "cards/stand_in_card.cc",
        "cards/stand_in_card.h",
        "host.cc",
    ],
    linkopts = ["-Wl,--wrap=RAND_priv_bytes_ex"],
    precompiled = "rpc",
    deps = [
        ":measure",
        "//client",
        "//fleet",
    ],
)

program(
    name = "model",
    testonly = True,
    srcs = [
        "cards/host_part.h",
        "cards/model.cc",
        "cards/modelled_card.cc",
        "cards/modelled_card.h",
    ],
    data = ["//tests/simulated_card:machine_code"],
    deps = [
        # do not sort: the stand-in must be linked before the real runtime.
        "//tests/simulated_card:runtime",
        ":measure",
    ],
)

program(
    name = "keygrove_peer",
    srcs = ["keygrove_peer.cc"],
    deps = [
        ":measure",
        "//tests/peers:main",
    ],
)

program(
    name = "c_api",
    srcs = ["c_api.cc"],
    deps = [
        ":measure",
        "//client/c",
        "//client/signing:signer",
    ],
)

program(
    name = "library_peer",
    srcs = ["operations/library_peer.cc"],
    deps = [
        "//client/c",
        "//tests/peers:main",
    ],
)
