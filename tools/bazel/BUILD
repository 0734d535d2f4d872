"""Rules and templates that connect Bazel to the conda toolchain."""

load(":cc.bzl", "TEST_COPTS")
load(":precompiled.bzl", "precompiled_header")
load(":sanitizers.bzl", "sanitizer_copts")

config_setting(
    name = "without_cuda",
    define_values = {"cuda": "off"},
    visibility = ["//visibility:public"],
)

[
    config_setting(
        name = name,
        define_values = {"sanitizer": name},
        visibility = ["//visibility:public"],
    )
    for name in [
        "sanitize",
        "sanitize_all",
        "tsan",
    ]
]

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

# Where a target has other flags than these, GCC parses the header's text.
precompiled_header(
    name = "base_headers",
    copts = sanitizer_copts(),
    headers = BASE_HEADERS,
    visibility = ["//visibility:public"],
)

precompiled_header(
    name = "rpc_headers",
    copts = sanitizer_copts(),
    headers = RPC_HEADERS,
    visibility = ["//visibility:public"],
)

precompiled_header(
    name = "test_headers",
    copts = sanitizer_copts("test") + TEST_COPTS,
    headers = RPC_HEADERS + ["gmock/gmock.h"],
    visibility = ["//tests:__subpackages__"],
)
