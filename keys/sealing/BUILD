load("//tools/bazel:cc.bzl", "library")

package(default_visibility = [
    "//:uses_service",
    "//keys:__pkg__",
    "//rpc:__pkg__",
])

library(
    name = "sealing",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//base",
        "//base:json_line",
        "//base:parallel",
        "//proto:key_file",
    ],
)
