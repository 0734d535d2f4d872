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

# Both, with the cards and every header that this label has offered in a release.
library(
    name = "signing",
    deps = [
        ":signer",
        ":verifier",
        "//engine",
        "//kernels:released_paths",
        "//keys:released_paths",
        "//schemes:released_paths",
    ],
)
