load("//tools/bazel:cc.bzl", "test_program")

# The installed libraries and the provider are tested from tests/python, which also builds the other
# two programs in this folder.
test_program(
    name = "c_api_test",
    srcs = [
        "c_api.h",
        "c_api_test.cc",
        "c_arguments_test.cc",
        "c_sharing_test.cc",
        "c_stateless_test.cc",
    ],
    deps = [
        "//base:process",
        "//client/c",
        "//client/signing:signer",
        "//tests/support:testing",
    ],
)
