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
        "base/crypto/pem_text_test.cc",
        "base/files/passphrase_file_test.cc",
        "base/secret_test.cc",
        "base/text_test.cc",
        "engine/devices/self_test_test.cc",
        "engine/schedule/tree_run_test.cc",
        "kernels/cpu/backend_test.cc",
        "keys/public/public_key_file_test.cc",
        "keys/public/root_certificate_test.cc",
        "schemes/core/signature_index_test.cc",
        "schemes/params_test.cc",
        "schemes/signing_test.cc",
        "schemes/state/node_row_test.cc",
        "schemes/state/rebuild_test.cc",
        "schemes/table_test.cc",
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
        "base/cpu_limit_test.cc",
        "base/parallel_test.cc",
        "base/threads/group_commit_test.cc",
        "engine/devices/card_pool_test.cc",
        "engine/devices/device_pool_test.cc",
        "engine/devices/race_test.cc",
        "engine/engine_test.cc",
        "engine/order_test.cc",
        "engine/schedule/order_state_test.cc",
        "kernels/core/guarded_thread_test.cc",
        "signing/key_recipe_test.cc",
    ],
    shard_count = 2,
    tags = ["threads"],
    deps = [
        "//signing:key_recipe",
        "//tests/support:keys",
    ],
)

test_library(
    name = "card_cases",
    srcs = [
        "kernels/cuda/cards_test.cc",
        "kernels/cuda/emulator/emulated_warp_test.cc",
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
        "client/signing/signer_test.cc",
        "client/signing/verifier_test.cc",
        "kernels/cuda/card_backend_test.cc",
        "keys/private/key_file_test.cc",
        "keys/private/key_folder_test.cc",
        "keys/private/seed_file_test.cc",
        "signing/key_signer_test.cc",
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
        "service/access/policy_test.cc",
        "service/audit/audit_log_test.cc",
        "service/generation/job_test.cc",
        "service/operations/operations_test.cc",
        "service/room/memory_budget_test.cc",
        "service/unseen_ordering.cc",
    ],
    # Under ThreadSanitizer only with --full: it needs a third build of the service.
    tags = ["service_threads"],
    deps = [
        "//proto:fleet_service",
        "//proto:identity_service",
        "//proto:signing_service",
        "//service:core",
        "//tests/support:disk_faults",
        "//tests/support:keys",
    ],
)

test_program(
    name = "long_test",
    srcs = [
        "schemes/state/bds_test.cc",
        "vectors/xmss_and_lms_test.cc",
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
        "schemes/stateless_test.cc",
        "vectors/slhdsa_test.cc",
    ],
    shard_count = 2,
    deps = ["//tests/support:signing"],
)

test_program(
    name = "experimental_test",
    srcs = [
        "kernels/algorithms/algorithms_test.cc",
        "schemes/state/forward_secure_test.cc",
        "schemes/verifying_test.cc",
    ],
    shard_count = 2,
    deps = ["//tests/support:signing"],
)

test_program(
    name = "command_test",
    srcs = [
        "client/cli/keys/gen_test.cc",
        "client/cli/signing/sign_test.cc",
        "engine/devices/this_machine_test.cc",
        "keys/formats/format_test.cc",
    ],
    data = PROGRAMS + [":fixtures"],
    shard_count = 2,
    deps = ["//tests/support:signing"],
)

test_program(
    name = "server_test",
    srcs = [
        "client/remote/deliver_test.cc",
        "client/remote/journal_key_test.cc",
        "fleet/fleet_commands.h",
        "fleet/list/list_reader_test.cc",
        "fleet/list/spreadsheet_test.cc",
        "fleet/manifest/ownership_test.cc",
        "fleet/provision/device_list_test.cc",
        "fleet/provision/provenance_test.cc",
        "fleet/provision/provision_test.cc",
        "keys/sealing/batch_key_test.cc",
        "keys/sealing/sealed_file_test.cc",
        "programs/server/exhaustion_test.cc",
        "service/access/revoked_test.cc",
        "service/gate_test.cc",
        "service/generation/key_service_test.cc",
        "service/held/rations_test.cc",
        "service/server_test.cc",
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
