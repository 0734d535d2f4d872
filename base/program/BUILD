load("//tools/bazel:cc.bzl", "library")
load("//tools/bazel:sanitizers.bzl", "when_sanitized")

package(default_visibility = ["//:uses_service"])

# It changes limits and signal handlers.
library(
    name = "process",
    srcs = [
        "openssl_settings.cc",
        "openssl_settings.h",
        "process.cc",
    ],
    hdrs = ["process.h"],
    deps = ["//base:parallel"],
)

library(
    name = "openmp",
    srcs = ["openmp.cc"],
    hdrs = ["openmp.h"],
    copts = ["-fopenmp"],
    # The precompiled headers do not go with -fopenmp.
    precompiled = None,
    deps = [
        "//base",
        "//base:team",
        "@conda//:openmp",
    ],
)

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
        ":commit",
        "@conda//:abseil",
        "@conda//:cli11",
    ],
)

# A unit of its own, so that a new commit costs only this and the programs' links.
library(
    name = "commit",
    srcs = ["commit.cc"],
    hdrs = ["commit.h"],
    precompiled = None,
    visibility = ["//visibility:private"],
)

# .bazelrc has tools/bazel/commit.sh write that line of the status.
genrule(
    name = "commit_source",
    outs = ["commit.cc"],
    cmd = """commit=$$(sed -n 's/^STABLE_COMMIT //p' bazel-out/stable-status.txt)
cat >$@ <<END
#include "base/program/commit.h"
const char* keygrove::BuiltCommit() { return "$${commit:-unknown}"; }
END""",
    stamp = 1,
)
