load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:precompiled.bzl", "BASE_HEADERS")

# Apart from the rest, since the precompiled headers do not go with -fopenmp.
THREADED = [
    "benchmark",
    "engine",
]

cc_library(
    name = "engine",
    srcs = [name + ".cc" for name in THREADED],
    hdrs = [name + ".h" for name in THREADED],
    copts = ["-fopenmp"],
    visibility = ["//:uses_service"],
    deps = [":parts"],
)

cc_library(
    name = "parts",
    srcs = glob(
        ["*.cc"],
        exclude = [name + ".cc" for name in THREADED],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [name + ".h" for name in THREADED],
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
