load("@rules_cc//cc:defs.bzl", "cc_test")

# Programs as a user of the first release wrote them. Each has one released label and no other part
# of Keygrove, not even precompiled headers, which would hide a missing include. If one stops
# compiling, repair the library and leave the program as it is.

cc_test(
    name = "signing_test",
    srcs = ["signing_test.cc"],
    data = ["//tests:fixtures"],
    tags = ["unsanitized"],
    deps = [
        "//client/signing",
        "@conda//:gtest_main",
    ],
)

cc_test(
    name = "client_test",
    srcs = ["client_test.cc"],
    tags = ["unsanitized"],
    deps = [
        "//client",
        "@conda//:gtest_main",
    ],
)
