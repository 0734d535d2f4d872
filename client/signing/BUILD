load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//visibility:public"])

library(
    name = "verifier",
    srcs = ["verifier.cc"],
    hdrs = ["verifier.h"],
    deps = [
        "//kernels/cpu",
        "//keys/formats",
    ],
)

library(
    name = "signer",
    srcs = ["signer.cc"],
    hdrs = ["signer.h"],
    deps = ["//signing"],
)

# Both, with the cards.
library(
    name = "signing",
    deps = [
        ":signer",
        ":verifier",
        "//engine",
    ],
)
