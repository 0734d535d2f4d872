load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:precompiled.bzl", "BASE_HEADERS")

# Apart from the rest, since the precompiled headers do not go with -fopenmp. The benchmark
# calls the engine, so it cannot be one of the parts.
THREADED_SRCS = [
    "benchmark.cc",
    "engine.cc",
]

THREADED_HDRS = [
    "benchmark.h",
    "engine.h",
]

cc_library(
    name = "engine",
    srcs = THREADED_SRCS,
    hdrs = THREADED_HDRS,
    copts = ["-fopenmp"],
    visibility = ["//:uses_service"],
    deps = [":parts"],
)

cc_library(
    name = "parts",
    srcs = glob(
        ["*.cc"],
        exclude = THREADED_SRCS,
    ),
    hdrs = glob(
        ["*.h"],
        exclude = THREADED_HDRS,
    ),
    copts = BASE_HEADERS,
    deps = [
        "//kernels:cpu_backend",
        "//kernels/cuda:cards",
        "//schemes",
        "//tools/bazel:base_headers",
        "@conda//:openmp",
    ],
)
