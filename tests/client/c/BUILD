load("//tools/bazel:cc.bzl", "test_program")

# The installed libraries and the provider are tested from tests/programs/libraries.
test_program(
    name = "c_api_test",
    srcs = [
        "boundary_test.cc",
        "c_api.h",
        "message_test.cc",
        "shared_signer_test.cc",
        "signer_test.cc",
    ],
    deps = [
        "//base/program:process",
        "//client/c",
        "//client/signing:signer",
        "//tests/support:testing",
    ],
)
