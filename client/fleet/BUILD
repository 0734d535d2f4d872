load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "fleet",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:tops"],
    deps = [
        "//client",
        "//proto:fleet",
    ],
)
