load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:__subpackages__"])

APART = [
    "cpu_limit.*",
    "json_line.*",
    "**/parallel*",
    "threads/team.*",
]

library(
    name = "base",
    srcs = glob(
        ["**/*.cc"],
        exclude = APART,
    ),
    hdrs = glob(
        ["**/*.h"],
        exclude = APART,
    ),
    # After #line, GCC takes a source for a header, whose classes must not hold file-local types.
    copts = ["-Wno-subobject-linkage"],
    deps = [
        "@conda//:abseil",
        "@conda//:openssl",
        "@conda//:utf8proc",
    ],
)

library(
    name = "cpu_limit",
    srcs = ["cpu_limit.cc"],
    hdrs = ["cpu_limit.h"],
    deps = ["@conda//:abseil"],
)

library(
    name = "team",
    srcs = ["threads/team.cc"],
    hdrs = ["threads/team.h"],
    deps = ["@conda//:abseil"],
)

library(
    name = "json_line",
    srcs = ["json_line.cc"],
    hdrs = ["json_line.h"],
    deps = ["@conda//:json"],
)

library(
    name = "parallel",
    srcs = glob(["**/parallel*.cc"]),
    hdrs = glob(["**/parallel*.h"]),
    copts = ["-Wno-subobject-linkage"],  # As for :base.
    deps = [
        ":base",
        ":cpu_limit",
    ],
)
