load("//tools/bazel:cc.bzl", "library", "program")
load("//tools/bazel:sanitizers.bzl", "NO_NULL_CHECKS", "when_sanitized")

package(default_visibility = ["//visibility:public"])

# The declaration of Client, which //client/remote implements and offers.
library(
    name = "header",
    hdrs = ["client.h"],
    visibility = ["//client/remote:__pkg__"],
    deps = [
        "//keys/sealing",
        "//proto:key_service",
        "//rpc",
    ],
)

# The remote client with the embedded server.
library(
    name = "client",
    srcs = ["embedded.cc"],
    defines = ["KEYGROVE_LINKS_SERVER"],
    precompiled = "rpc",
    deps = [
        "//client/remote",
        "//service",
    ],
)

program(
    name = "keygrove",
    srcs = glob([
        "cli/**/*.cc",
        "cli/**/*.h",
    ]),
    copts = when_sanitized(NO_NULL_CHECKS),
    precompiled = "rpc",
    deps = [
        ":client",
        "//base/program:flags",
        "//client/signing",
        "//fleet",
        "//signing:import",
        "//signing:unseal",
    ],
)
