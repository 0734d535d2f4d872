load("//tools/bazel:proto.bzl", "proto_cc_library")

# A package of its own, since its folder goes on the search path for headers.
proto_cc_library(
    name = "snapshots",
    src = "snapshots.proto",
    grpc = True,
    visibility = ["//service:__pkg__"],
)
