load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

package(default_visibility = ["//:uses_service"])

cc_library(
    name = "service",
    srcs = glob(
        ["*.cc"],
        exclude = ["main.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//engine",
        "//keys",
        "//proto:health",
        "//proto:key_service",
        "@conda//:grpc_reflection",
    ],
)

cc_binary(
    name = "keygroved",
    srcs = ["main.cc"],
    visibility = ["//visibility:public"],
    deps = [
        ":service",
        "@conda//:cli11",
    ],
)
