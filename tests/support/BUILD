load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:precompiled.bzl", "TEST_HEADERS")

package(
    default_testonly = True,
    default_visibility = ["//:tops"],
)

cc_library(
    name = "testing",
    srcs = [
        "child.cc",
        "testing.cc",
        "vectors.cc",
    ],
    hdrs = [
        "child.h",
        "testing.h",
        "vectors.h",
    ],
    copts = TEST_HEADERS,
    deps = [
        "//schemes",
        "//tools/bazel:test_headers",
        "@conda//:gtest_main",
        "@conda//:json",
    ],
)

cc_library(
    name = "keys",
    srcs = ["keys.cc"],
    hdrs = [
        "keys.h",
        "spy_backend.h",
    ],
    copts = TEST_HEADERS,
    deps = [
        ":testing",
        "//engine",
        "//tools/bazel:test_headers",
    ],
)

cc_library(
    name = "disk_faults",
    srcs = ["disk_faults.cc"],
    hdrs = ["disk_faults.h"],
    linkopts = ["-Wl,--wrap=write,--wrap=fsync,--wrap=linkat,--wrap=renameat,--wrap=openat"],
    alwayslink = True,
)

cc_library(
    name = "signing",
    srcs = ["signing.cc"],
    hdrs = ["signing.h"],
    copts = TEST_HEADERS,
    deps = [
        ":keys",
        "//client/signing",
        "//tools/bazel:test_headers",
    ],
)

cc_library(
    name = "daemon",
    srcs = ["daemon.cc"],
    hdrs = ["daemon.h"],
    copts = TEST_HEADERS,
    deps = [
        ":signing",
        "//client/fleet",
        "//tools/bazel:test_headers",
    ],
)
