load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tools/bazel:precompiled.bzl", "BASE_HEADERS", "RPC_HEADERS")

cc_library(
    name = "measure",
    srcs = ["measure.cc"],
    hdrs = ["measure.h"],
    copts = BASE_HEADERS,
    deps = [
        "//engine",
        "//tools/bazel:base_headers",
        "@conda//:benchmark",
    ],
)

cc_binary(
    name = "cpu",
    srcs = ["cpu.cc"],
    copts = BASE_HEADERS,
    deps = [
        ":measure",
        "//tools/bazel:base_headers",
    ],
)

cc_binary(
    name = "gpu",
    srcs = ["gpu.cc"],
    copts = BASE_HEADERS,
    deps = [
        ":measure",
        "//tools/bazel:base_headers",
    ],
)

cc_binary(
    name = "signing",
    srcs = ["signing.cc"],
    copts = BASE_HEADERS,
    deps = [
        ":measure",
        "//kernels:cpu_backend",
        "//tools/bazel:base_headers",
    ],
)

cc_binary(
    name = "load",
    srcs = ["load.cc"],
    copts = RPC_HEADERS,
    deps = [
        ":measure",
        "//client",
        "//tools/bazel:rpc_headers",
    ],
)

cc_binary(
    name = "keygrove_peer",
    srcs = ["keygrove_peer.cc"],
    copts = BASE_HEADERS,
    deps = [
        ":measure",
        "//kernels:cpu_backend",
        "//tests/peers:main",
        "//tools/bazel:base_headers",
    ],
)
