"""Who may use whom. docs/architecture.md gives each folder's job."""

package_group(
    name = "tops",
    packages = [
        "//bench/...",
        "//client/...",
        "//tests/...",
        "//tools/...",
    ],
)

package_group(
    name = "uses_service",
    includes = [":tops"],
    packages = ["//service/..."],
)

package_group(
    name = "uses_proto",
    includes = [":uses_service"],
    packages = ["//keys/..."],
)

package_group(
    name = "uses_kernels",
    includes = [":tops"],
    packages = [
        "//engine/...",
        "//kernels/...",
    ],
)

package_group(
    name = "uses_schemes",
    includes = [
        ":uses_kernels",
        ":uses_proto",
    ],
)

filegroup(
    name = "programs",
    srcs = [
        "//client:keygrove",
        "//service:keygroved",
    ],
)
