load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_schemes"])

FORWARDING = [
    "bytes.h",
    "owned.h",
    "secret.h",
    "signature_index.h",
    "status_macros.h",
    "tree.h",
]

library(
    name = "schemes",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = FORWARDING,
    ),
    deps = [
        "//schemes/gmss",
        "//schemes/k2sn",
        "//schemes/lms",
        "//schemes/slhdsa",
        "//schemes/xmss",
    ],
)

# Paths that programs written against a release include. Only the released labels use this.
library(
    name = "released_paths",
    hdrs = FORWARDING,
    visibility = [
        "//client:__pkg__",
        "//client/signing:__pkg__",
        "//keys:__pkg__",
    ],
    deps = [":schemes"],
)
