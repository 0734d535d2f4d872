load("//tools/bazel:cc.bzl", "library")
load("//tools/bazel:sanitizers.bzl", "when_sanitized")

package(default_visibility = ["//:uses_service"])

# For programs only, so that no library links CLI11.
library(
    name = "flags",
    srcs = [
        "completions.cc",
        "completions.h",
        "flags.cc",
    ],
    hdrs = ["flags.h"],
    # Optimising instrumented CLI11 takes most of a minute, for code that runs once.
    copts = when_sanitized(["-O0"]),
    precompiled = None,
    deps = [
        "@conda//:abseil",
        "@conda//:cli11",
    ],
)
