load("//tools/bazel:cc.bzl", "library")

package(default_visibility = [
    "//:uses_service",
    "//keys/formats:__pkg__",
])

library(
    name = "public",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//keys/private",
        "//proto:link",
    ],
)
