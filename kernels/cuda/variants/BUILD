load("//tools/bazel:cc.bzl", "library")
load("//tools/bazel:cuda.bzl", "cuda_object")

package(default_visibility = [
    "//bench:__pkg__",
    "//tests:__subpackages__",
])

TABLE = [
    "lanes.h",
    "table.h",
    "variants.h",
]

cuda_object(
    name = "device_variants",
    src = "device_variants.cu",
    hdrs = TABLE + ["//kernels/cuda:device_headers"],
)

library(
    name = "on_device",
    srcs = [":device_variants.pic.o"],
    hdrs = ["variants.h"],
    deps = [
        "//kernels/cuda:cards",
        "@conda//:cuda_runtime",
    ],
)

library(
    name = "emulated",
    srcs = ["emulated_variants.cc"],
    hdrs = TABLE,
    instrumented = "full",
    precompiled = None,
    deps = ["//kernels/cuda:emulated_kernels"],
)

library(
    name = "trial",
    srcs = ["trial.cc"],
    hdrs = ["trial.h"],
    deps = ["//kernels/cuda:driver"],
)
