load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:precompiled.bzl", "RPC_HEADERS")

cc_library(
    name = "fleet",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = RPC_HEADERS,
    visibility = ["//:tops"],
    deps = [
        "//client",
        "//proto:fleet",
        "//tools/bazel:rpc_headers",
    ],
)
