load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

cc_library(
    name = "measure",
    srcs = ["measure.cc"],
    hdrs = ["measure.h"],
    deps = [
        "//engine",
        "@conda//:benchmark",
    ],
)

cc_binary(
    name = "cpu",
    srcs = ["cpu.cc"],
    deps = [":measure"],
)

cc_binary(
    name = "gpu",
    srcs = ["gpu.cc"],
    deps = [":measure"],
)

cc_binary(
    name = "signing",
    srcs = ["signing.cc"],
    deps = [
        ":measure",
        "//kernels:cpu_backend",
    ],
)

cc_binary(
    name = "load",
    srcs = ["load.cc"],
    deps = [
        ":measure",
        "//client",
    ],
)

cc_binary(
    name = "keygrove_peer",
    srcs = ["keygrove_peer.cc"],
    deps = [
        ":measure",
        "//kernels:cpu_backend",
        "//tests/peers:main",
    ],
)
