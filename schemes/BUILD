load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//:uses_schemes"])

exports_files(["tree.h"])

cc_library(
    name = "tree",
    hdrs = ["tree.h"],
)

cc_library(
    name = "schemes",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = ["tree.h"],
    ),
    deps = [
        ":tree",
        "@conda//:abseil",
        "@conda//:openssl",
    ],
)
