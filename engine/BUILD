load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "engine",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-fopenmp"],
    visibility = ["//:uses_service"],
    deps = [
        "//kernels:cpu_backend",
        "//kernels/cuda:cards",
        "//schemes",
        "@conda//:openmp",
    ],
)
