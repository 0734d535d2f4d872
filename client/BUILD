load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tools/bazel:precompiled.bzl", "RPC_HEADERS")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "client",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = RPC_HEADERS,
    deps = [
        "//service",
        "//tools/bazel:rpc_headers",
        "@conda//:openssl_tls",
    ],
)

cc_binary(
    name = "keygrove",
    srcs = glob([
        "cli/*.cc",
        "cli/*.h",
    ]),
    copts = RPC_HEADERS,
    deps = [
        ":client",
        "//client/fleet",
        "//client/signing",
        "//service/flags",
        "//tools/bazel:rpc_headers",
    ],
)
