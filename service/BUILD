load("//tools/bazel:cc.bzl", "library", "program")

package(default_visibility = ["//:uses_service"])

# What does not speak gRPC, and so can run under ThreadSanitizer.
CORE = [
    "access/claim.*",
    "access/policy.*",
    "audit/*",
    "authority/policy_text.*",
    "generation/job.*",
    "limits.h",
    "log.*",
    "generation/messages.*",
    "operations/*",
    "generation/packer.*",
    "room/*",
]

library(
    name = "core",
    srcs = [file for file in glob(CORE) if file.endswith(".cc")],
    hdrs = [file for file in glob(CORE) if file.endswith(".h")],
    precompiled = "rpc",
    deps = [
        "//base:json_line",
        "//base:parallel",
        "//base/program:openmp",
        "//base/program:process",
        "//engine",
        "//keys/formats",
        "//keys/marks",
        "//proto:key_service",
        "//rpc",
        "//signing:key_recipe",
        "@conda//:sqlite",
        "@conda//:toml",
    ],
)

library(
    name = "service",
    srcs = glob(
        ["**/*.cc"],
        exclude = CORE + ["daemon/*"],
    ),
    hdrs = glob(
        ["**/*.h"],
        exclude = CORE + ["daemon/*"],
    ),
    precompiled = "rpc",
    deps = [
        ":core",
        "//fleet:devices",
        "//proto:fleet_service",
        "//proto:health",
        "//proto:identity_service",
        "//proto:signing_service",
        "//service/backup/proto:snapshots",
        "//signing",
        "//signing:finish_key",
        "@conda//:grpc_reflection",
        "@conda//:prometheus",
        "@conda//:tls",
    ],
)

program(
    name = "keygroved",
    srcs = glob(["daemon/*"]),
    precompiled = "rpc",
    visibility = ["//visibility:public"],
    deps = [
        ":service",
        "//base/program:flags",
    ],
)
