load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_schemes"])

exports_files(["tree.h"])

# All that the kernels know of the schemes.
PLAIN_DATA = [
    "counter_blocks.h",
    "haraka_constants.h",
    "swifft_task.h",
    "tree.h",
]

library(
    name = "tree",
    hdrs = PLAIN_DATA,
)

library(
    name = "core",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = PLAIN_DATA,
    ),
    deps = [
        ":tree",
        "//base",
    ],
)
