load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:precompiled.bzl", "BASE_HEADERS")

package(default_visibility = ["//:uses_kernels"])

filegroup(
    name = "lane_headers",
    srcs = glob(
        ["*.h"],
        exclude = [
            "*backend.h",
            "cpu_*.h",
        ],
    ),
)

cc_library(
    name = "lanes",
    hdrs = [":lane_headers"],
    deps = ["//schemes:tree"],
)

cc_library(
    name = "backend",
    srcs = ["backend.cc"],
    hdrs = ["backend.h"],
    copts = BASE_HEADERS,
    deps = [
        ":lanes",
        "//schemes",
        "//tools/bazel:base_headers",
    ],
)

cc_library(
    name = "cpu_backend",
    srcs = glob(["cpu_*.cc"]),
    hdrs = glob(["cpu_*.h"]),
    copts = BASE_HEADERS,
    deps = [
        ":backend",
        "//kernels/cpu_avx2:avx2",
        "//kernels/cpu_avx2:sha_ni",
        "//kernels/cpu_avx512:avx512",
        "//kernels/cpu_avx512:avx512_sha",
        "//kernels/cpu_portable:portable",
        "//tools/bazel:base_headers",
    ],
)
