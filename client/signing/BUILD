load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//visibility:public"])

library(
    name = "verifier",
    srcs = ["verifier.cc"],
    hdrs = ["verifier.h"],
    deps = [
        "//kernels/cpu",
        "//keys/public",
    ],
)

library(
    name = "signer",
    srcs = [
        "rebuild.cc",
        "rebuild.h",
        "sign_stateless.cc",
        "sign_stateless.h",
        "signer.cc",
    ],
    hdrs = ["signer.h"],
    deps = [
        "//engine:core",
        "//kernels/cpu",
        "//keys/private",
    ],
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
