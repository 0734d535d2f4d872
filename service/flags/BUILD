load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "flags",
    srcs = ["flags.cc"],
    hdrs = ["flags.h"],
    visibility = ["//:uses_service"],
    deps = [
        "@conda//:abseil",
        "@conda//:cli11",
    ],
)
