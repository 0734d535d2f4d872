load("//tools/bazel:cc.bzl", "library")
load("//tools/bazel:sanitizers.bzl", "NO_NULL_CHECKS", "when_sanitized")

package(default_visibility = ["//:tops"])

library(
    name = "fleet",
    srcs = glob(["*/*.cc"]),
    hdrs = glob(["*/*.h"]),
    copts = when_sanitized(NO_NULL_CHECKS),
    precompiled = "rpc",
    deps = [
        "//client/remote",
        "//proto:fleet",
        "@conda//:json",
        "@conda//:utf8proc",
    ],
)
