load("//tools/bazel:cc.bzl", "library", "program")
load("//tools/bazel:sanitizers.bzl", "NO_NULL_CHECKS", "when_sanitized")

package(default_visibility = ["//visibility:public"])

# The remote client with the embedded server, and every header that this label has offered in a release.
library(
    name = "client",
    srcs = ["embedded.cc"],
    hdrs = glob(["*.h"]),
    precompiled = "rpc",
    deps = [
        "//client/remote",
        "//kernels:released_paths",
        "//keys:released_paths",
        "//schemes:released_paths",
        "//service",
    ],
)

program(
    name = "keygrove",
    srcs = glob([
        "cli/*.cc",
        "cli/*.h",
    ]),
    copts = when_sanitized(NO_NULL_CHECKS),
    precompiled = "rpc",
    deps = [
        ":client",
        "//base/flags",
        "//client/fleet",
        "//client/signing",
    ],
)
