load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "client",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//service",
        "@conda//:openssl_tls",
    ],
)

cc_binary(
    name = "keygrove",
    srcs = glob([
        "cli/*.cc",
        "cli/*.h",
    ]),
    deps = [
        ":client",
        "//client/fleet",
        "//client/signing",
        "//service/flags",
    ],
)
