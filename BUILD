"""Who may use whom. docs/internals/architecture.md gives each folder's job, and tools/checks/dependencies.sh
holds the rules that visibility cannot state.
"""

package_group(
    name = "tops",
    packages = [
        "//bench/...",
        "//client/...",
        "//fleet",
        "//tests/...",
        "//tools/...",
    ],
)

package_group(
    name = "uses_service",
    includes = [":tops"],
    packages = [
        "//service/...",
        "//signing",
    ],
)

package_group(
    name = "uses_keys",
    includes = [":uses_service"],
    packages = [
        "//keys/...",
        "//rpc",
    ],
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
        ":uses_service",
    ],
    packages = [
        "//keys/...",
        "//schemes/...",
    ],
)

# The page whose C++ examples are built and run.
exports_files(
    ["docs/reference/cpp.md"],
    visibility = ["//tests/released:__pkg__"],
)

filegroup(
    name = "programs",
    srcs = [
        "//client:keygrove",
        "//service:keygroved",
    ],
    visibility = ["//visibility:public"],
)
