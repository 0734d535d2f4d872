load("@rules_cc//cc:defs.bzl", "cc_test")

# Programs as a reader of the manual writes them. Each has only the labels that the manual names for
# it, and no precompiled headers, which would hide a missing include. docs/reference/compatibility.md lists what
# they may use. If one stops compiling, repair the library and leave the program as it is.

# The manual's C++ examples in their order, each as the body of a function.
EXAMPLES = [
    "signing",
    "slh-dsa",
    "api",
]

[genrule(
    name = name + "_example",
    srcs = ["//:docs/reference/cpp.md"],
    outs = [name + ".inc"],
    cmd = "awk '/^```/ {inside = $$0 == \"```cpp\" && ++seen == %d; next} inside' $< >$@ && test -s $@" % (place + 1),
) for place, name in enumerate(EXAMPLES)]

# clang-tidy needs them too.
filegroup(
    name = "examples",
    srcs = [name + ".inc" for name in EXAMPLES],
)

SIGNING_EXAMPLES = [
    "signing_examples_test.cc",
    "signing.inc",
    "slh-dsa.inc",
]

[cc_test(
    name = name,
    srcs = srcs + ["own_folder.h"],
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    data = [
        "//:programs",
        "//tests:fixtures",
    ],
    tags = ["unsanitized"],
    deps = labels + ["@conda//:gtest_main"],
) for name, srcs, labels in [
    (
        "signing_examples_test",
        SIGNING_EXAMPLES,
        ["//client/signing"],
    ),
    (
        "small_labels_test",
        SIGNING_EXAMPLES,
        [
            "//client/signing:signer",
            "//client/signing:verifier",
        ],
    ),
    (
        "signer_test",
        ["signer_test.cc"],
        [
            "//client/signing:signer",
            "//engine",
        ],
    ),
    (
        "verifier_test",
        ["verifier_test.cc"],
        ["//client/signing:verifier"],
    ),
    (
        "remote_test",
        [
            "remote_test.cc",
            "api.inc",
        ],
        ["//client/remote"],
    ),
    (
        "embedded_test",
        ["embedded_test.cc"],
        ["//client"],
    ),
]]
