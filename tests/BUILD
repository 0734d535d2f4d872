load("//tools/bazel:cc.bzl", "test_library", "test_program")

# The test files are joined into few programs, since each costs a link in each configuration. Those
# with other tags or linker flags stay apart.

PROGRAMS = [
    "//client:keygrove",
    "//service:keygroved",
]

test_program(
    name = "hashing_test",
    srcs = [
        "kernels_test.cc",
        "public_keys_test.cc",
        "schemes_test.cc",
        "signing_test.cc",
        "text_test.cc",
        "tree_run_test.cc",
        "unknown_sets_test.cc",
    ],
    shard_count = 2,
    deps = [
        "//keys/sealing",
        "//tests/support:signing",
    ],
)

test_program(
    name = "engine_test",
    srcs = [
        "card_pool_test.cc",
        "card_scheduling_test.cc",
        "engine_test.cc",
        "guarded_thread_test.cc",
        "parallel_test.cc",
    ],
    shard_count = 2,
    tags = ["threads"],
    deps = ["//tests/support:keys"],
)

test_library(
    name = "card_cases",
    srcs = [
        "card_test.cc",
        "card_warps_test.cc",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = ["//tests/support:keys"],
    alwayslink = True,
)

# tools/gpu-check carries this one to machines with a GPU.
test_program(
    name = "card_test",
    srcs = [],
    # Its subject is the kernels, which only --full instruments. faults_test has their host side.
    tags = ["kernels"],
    visibility = ["//tools:__pkg__"],
    deps = [":card_cases"],
)

test_program(
    name = "faults_test",
    srcs = [
        "card_faults_test.cc",
        "key_files_test.cc",
        "signer_test.cc",
    ],
    data = [":fixtures"],
    shard_count = 2,
    deps = [
        "//client/remote",
        "//tests/support:disk_faults",
        "//tests/support:signing",
    ],
)

test_program(
    name = "service_core_test",
    srcs = [
        "audit_test.cc",
        "operations_test.cc",
        "policy_test.cc",
    ],
    # Under ThreadSanitizer only with --full: it needs a third build of the service.
    tags = ["service_threads"],
    deps = [
        "//service:core",
        "//tests/support:disk_faults",
        "//tests/support:keys",
    ],
)

test_program(
    name = "long_test",
    srcs = [
        "vectors_test.cc",
        "whole_life_test.cc",
    ],
    linkopts = ["-Wl,--wrap=EVP_MD_CTX_copy_ex"],
    shard_count = 2,
    # Too slow for the sanitizers, which see the same code in other tests.
    tags = ["unsanitized"],
    deps = ["//tests/support:signing"],
)

test_program(
    name = "slhdsa_test",
    srcs = [
        "slhdsa_test.cc",
        "slhdsa_vectors_test.cc",
    ],
    shard_count = 2,
    deps = ["//tests/support:signing"],
)

test_program(
    name = "experimental_test",
    srcs = [
        "experimental_backends_test.cc",
        "experimental_test.cc",
        "forward_secure_test.cc",
    ],
    shard_count = 2,
    deps = ["//tests/support:signing"],
)

test_program(
    name = "command_test",
    srcs = [
        "card_waking_test.cc",
        "cli_test.cc",
        "formats_test.cc",
        "sign_cli_test.cc",
    ],
    data = PROGRAMS + [":fixtures"],
    shard_count = 2,
    deps = ["//tests/support:signing"],
)

test_program(
    name = "server_test",
    srcs = [
        "access_test.cc",
        "batch_envelope_test.cc",
        "delivery_test.cc",
        "device_list_test.cc",
        "exhaustion_test.cc",
        "fleet_commands.h",
        "fleet_provenance_test.cc",
        "fleet_test.cc",
        "lost_rows_test.cc",
        "operating_test.cc",
        "revocation_test.cc",
        "service_test.cc",
    ],
    data = PROGRAMS + [":fixtures"],
    shard_count = 8,
    deps = ["//tests/support:daemon"],
)

filegroup(
    name = "fixtures",
    srcs = glob(["fixtures/**"]),
    visibility = ["//tests:__subpackages__"],
)
