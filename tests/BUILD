load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools/bazel:precompiled.bzl", "TEST_HEADERS")

PROGRAMS = [
    "//client:keygrove",
    "//service:keygroved",
]

KEYS = ["//tests/support:keys"]

FAULTS = ["//tests/support:disk_faults"]

SIGNING = ["//tests/support:signing"]

DAEMON = ["//tests/support:daemon"]

# Each test's libraries. Those that run the programs come second.
IN_PROCESS = {
    "audit_test": FAULTS + [
        "//service:core",
        "//tests/support:testing",
    ],
    "card_faults_test": KEYS,
    "card_test": KEYS,
    "device_list_test": [
        "//client/fleet",
        "//tests/support:testing",
    ],
    "engine_test": KEYS,
    "kernels_test": KEYS,
    "key_files_test": SIGNING + FAULTS,
    "operations_test": KEYS + ["//service:core"],
    "policy_test": [
        "//service:core",
        "//tests/support:testing",
    ],
    "public_keys_test": SIGNING,
    "schemes_test": ["//tests/support:testing"],
    "signer_test": SIGNING + FAULTS,
    "signing_test": SIGNING,
    "tree_run_test": KEYS,
    "vectors_test": SIGNING,
    "whole_life_test": SIGNING,
}

WITH_PROGRAMS = {
    "access_test": DAEMON,
    "cli_test": SIGNING,
    "delivery_test": DAEMON,
    "fleet_test": DAEMON,
    "formats_test": SIGNING,
    "operating_test": DAEMON,
    "service_test": DAEMON,
    "sign_cli_test": SIGNING,
}

TAGS = {
    "engine_test": ["threads"],
    # Only under --full: these need a third build of the service.
    "audit_test": ["service_threads"],
    "operations_test": ["service_threads"],
    # Too slow for the sanitizers, which see the same code in other tests.
    "vectors_test": ["unsanitized"],
    "whole_life_test": ["unsanitized"],
}

[
    cc_test(
        name = name,
        timeout = "eternal",
        srcs = [name + ".cc"],
        copts = TEST_HEADERS,
        data = glob(["fixtures/**"]) + (PROGRAMS if name in WITH_PROGRAMS else []),
        linkopts = ["-Wl,--wrap=EVP_DigestInit_ex2"] if name == "whole_life_test" else [],
        tags = TAGS.get(name, []),
        visibility = ["//tools:__pkg__"],
        deps = deps + ["//tools/bazel:test_headers"],
    )
    for name, deps in (IN_PROCESS | WITH_PROGRAMS).items()
]

filegroup(
    name = "fixtures",
    srcs = glob(["fixtures/**"]),
    visibility = ["//tests:__subpackages__"],
)
