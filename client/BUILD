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

# tools/programs makes a small program of these, which starts in half the time.
SIGNING_COMMANDS = glob([
    "cli/output*",
    "cli/run.*",
    "cli/signing/key_flags.*",
    "cli/signing/messages.*",
    "cli/stop_signal.*",
]) + [
    "cli/advice.h",
    "cli/commands.h",
    "cli/signing/sign.cc",
    "cli/signing/verify.cc",
]

library(
    name = "signing_commands",
    srcs = [file for file in SIGNING_COMMANDS if file.endswith(".cc")],
    hdrs = [file for file in SIGNING_COMMANDS if file.endswith(".h")],
    copts = when_sanitized(NO_NULL_CHECKS),
    visibility = ["//tools/programs:__pkg__"],
    deps = [
        "//base:json_line",
        "//base/program:flags",
        "//base/program:process",
        "//client/signing:signer",
        "//client/signing:verifier",
    ],
)

# What the other commands need.
library(
    name = "command_deps",
    visibility = [
        "//tests:__subpackages__",
        "//tools/programs:__pkg__",
    ],
    deps = [
        ":client",
        ":signing_commands",
        "//base/program:openmp",
        "//client/signing",
        "//fleet",
        "//signing:import",
        "//signing:unseal",
    ],
)

program(
    name = "keygrove",
    srcs = glob(
        [
            "cli/**/*.cc",
            "cli/**/*.h",
        ],
        exclude = SIGNING_COMMANDS,
    ),
    copts = when_sanitized(NO_NULL_CHECKS),
    precompiled = "rpc",
    deps = [":command_deps"],
)
