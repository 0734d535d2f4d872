load("//tools/bazel:cc.bzl", "library")

# Paths that programs written against a release include. Only the released labels use this.
library(
    name = "released_paths",
    hdrs = glob(["*.h"]),
    visibility = [
        "//client:__pkg__",
        "//client/signing:__pkg__",
    ],
    deps = [
        "//keys/private",
        "//keys/sealing",
        "//schemes:released_paths",
    ],
)
