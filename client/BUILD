load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "client",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = ["//service"],
)

cc_binary(
    name = "keygrove",
    srcs = glob([
        "cli/*.cc",
        "cli/*.h",
    ]),
    deps = [
        ":client",
        "@conda//:cli11",
        "@conda//:json",
    ],
)
