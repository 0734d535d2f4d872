"""Rules and templates that connect Bazel to the conda toolchain."""

load(":precompiled.bzl", "precompiled_header")

config_setting(
    name = "without_cuda",
    define_values = {"cuda": "off"},
    visibility = ["//visibility:public"],
)

# Stands in for @platforms//:incompatible, whose package loads rules that Bazel would download.
constraint_setting(name = "impossible")

constraint_value(
    name = "incompatible",
    constraint_setting = ":impossible",
    visibility = ["//visibility:public"],
)

BASE_HEADERS = [
    "algorithm",
    "chrono",
    "condition_variable",
    "filesystem",
    "functional",
    "map",
    "memory",
    "mutex",
    "optional",
    "ranges",
    "set",
    "string",
    "thread",
    "variant",
    "vector",
    "absl/log/check.h",
    "absl/status/statusor.h",
    "absl/strings/str_cat.h",
    "absl/time/clock.h",
]

RPC_HEADERS = BASE_HEADERS + [
    "google/protobuf/generated_message_reflection.h",
    "google/protobuf/generated_message_tctable_decl.h",
    "google/protobuf/message.h",
    "grpcpp/grpcpp.h",
    "grpcpp/impl/proto_utils.h",
    "grpcpp/support/method_handler.h",
    "nlohmann/json.hpp",
]

precompiled_header(
    name = "base_headers",
    headers = BASE_HEADERS,
    visibility = ["//visibility:public"],
)

precompiled_header(
    name = "rpc_headers",
    headers = RPC_HEADERS,
    visibility = ["//visibility:public"],
)

precompiled_header(
    name = "test_headers",
    # As .bazelrc has them for the tests.
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    headers = RPC_HEADERS + ["gmock/gmock.h"],
    visibility = ["//tests:__subpackages__"],
)
