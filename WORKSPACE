workspace(name = "keygrove")

# Bazel would download these three; the build needs next to nothing from them.
[
    local_repository(
        name = name,
        path = "tools/bazel/stand_ins/" + name,
    )
    for name in [
        "bazel_skylib",
        "rules_cc",
        "rules_python",
    ]
]

load("//tools/bazel:conda.bzl", "conda_repository")

conda_repository(name = "conda")

register_toolchains("@conda//:toolchain")
