load("@rules_cc//cc:defs.bzl", "cc_test")

PROGRAMS = [
    "//client:keygrove",
    "//service:keygroved",
]

cc_test(
    name = "schemes_test",
    srcs = ["schemes_test.cc"],
    deps = ["//tests/support:testing"],
)

[
    cc_test(
        name = name,
        timeout = "eternal",
        srcs = [name + ".cc"],
        visibility = ["//tools:__pkg__"],
        deps = ["//tests/support:keys"],
    )
    for name in [
        "card_faults_test",
        "card_test",
        "engine_test",
        "kernels_test",
        "tree_run_test",
    ]
]

# Too slow for the sanitizers, which see the same code in kernels_test and engine_test.
cc_test(
    name = "vectors_test",
    timeout = "eternal",
    srcs = ["vectors_test.cc"],
    tags = ["unsanitized"],
    deps = ["//tests/support:keys"],
)

cc_test(
    name = "key_files_test",
    srcs = ["key_files_test.cc"],
    data = glob(["fixtures/*"]),
    deps = [
        "//keys",
        "//tests/support:disk_faults",
        "//tests/support:keys",
    ],
)

cc_test(
    name = "service_test",
    timeout = "long",
    srcs = ["service_test.cc"],
    deps = [
        "//service",
        "//tests/support:keys",
    ],
)

cc_test(
    name = "cli_test",
    timeout = "long",
    srcs = ["cli_test.cc"],
    data = PROGRAMS,
    deps = [
        "//keys",
        "//tests/support:keys",
    ],
)
