load("//tools/bazel:cc.bzl", "library", "test_library")

package(
    default_testonly = True,
    default_visibility = ["//:tops"],
)

library(
    name = "sanitized",
    srcs = ["sanitized.cc"],
    precompiled = None,
)

test_library(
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
    deps = [
        ":sanitized",
        "//schemes",
        "@conda//:gtest_main",
        "@conda//:json",
    ],
)

test_library(
    name = "keys",
    srcs = ["keys.cc"],
    hdrs = [
        "keys.h",
        "spy_backend.h",
        "stub_card.h",
    ],
    deps = [
        ":testing",
        "//engine",
    ],
)

library(
    name = "disk_faults",
    srcs = ["disk_faults.cc"],
    hdrs = ["disk_faults.h"],
    linkopts = ["-Wl,--wrap=write,--wrap=fsync,--wrap=linkat,--wrap=renameat,--wrap=openat"],
    precompiled = None,
    alwayslink = True,
)

test_library(
    name = "signing",
    srcs = ["signing.cc"],
    hdrs = ["signing.h"],
    deps = [
        ":keys",
        "//client/signing",
        "//keys/formats",
    ],
)

test_library(
    name = "daemon",
    srcs = ["daemon.cc"],
    hdrs = ["daemon.h"],
    deps = [
        ":signing",
        "//client",
        "//fleet",
    ],
)
