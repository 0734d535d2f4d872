load("//tools/bazel:cc.bzl", "library")

package(default_visibility = [
    "//:uses_service",
    "//keys:__subpackages__",
])

library(
    name = "private",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//proto:key_file",
        "//schemes",
    ],
)
