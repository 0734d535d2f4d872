load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "keys",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    visibility = ["//:uses_service"],
    deps = [
        "//proto:key_file",
        "//schemes",
        "@conda//:json",
    ],
)
