load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "signing",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:public"],
    deps = [
        "//engine",
        "//kernels:cpu_backend",
        "//keys",
    ],
)
