load("@rules_cc//cc:defs.bzl", "cc_library")

# tools/peers builds the other libraries' programs, which Bazel never links.
cc_library(
    name = "main",
    srcs = ["main.cc"],
    hdrs = [
        "openssl_calls.h",
        "peer.h",
    ],
    visibility = ["//bench:__pkg__"],
)
