load("//tools/bazel:proto.bzl", "proto_cc_library")

package(default_visibility = ["//:uses_keys"])

proto_cc_library(
    name = "key_file",
    src = "keygrove/v1/key_file.proto",
)

proto_cc_library(
    name = "key_service",
    src = "keygrove/v1/key_service.proto",
    grpc = True,
)

proto_cc_library(
    name = "signing_service",
    src = "keygrove/v1/signing_service.proto",
    grpc = True,
    imports = {":key_service": "keygrove/v1/key_service.proto"},
)

proto_cc_library(
    name = "fleet_service",
    src = "keygrove/v1/fleet_service.proto",
    grpc = True,
    imports = {":key_service": "keygrove/v1/key_service.proto"},
)

proto_cc_library(
    name = "identity_service",
    src = "keygrove/v1/identity_service.proto",
    grpc = True,
)

proto_cc_library(
    name = "link",
    src = "keygrove/v1/link.proto",
)

proto_cc_library(
    name = "health",
    src = "grpc/health/v1/health.proto",
    grpc = True,
    alwayslink = True,
)

proto_cc_library(
    name = "fleet",
    src = "keygrove/v1/fleet.proto",
)
