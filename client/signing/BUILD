load("//tools/bazel:cc.bzl", "library")
load("//tools/bazel:proto.bzl", "proto_cc_library")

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

proto_cc_library(
    name = "relay_proto",
    src = "relay.proto",
    visibility = ["//visibility:private"],
)

library(
    name = "signer",
    srcs = [
        "held_signer.cc",
        "relay_process.cc",
        "relay_wire.cc",
        "signer.cc",
    ],
    hdrs = [
        "held_signer.h",
        "relay_process.h",
        "relay_wire.h",
        "signer.h",
    ],
    linkopts = ["-ldl"],
    deps = [
        ":relay_proto",
        ":verifier",
        "//signing",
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
