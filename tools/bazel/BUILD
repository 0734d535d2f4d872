"""Rules and templates that connect Bazel to the conda toolchain."""

config_setting(
    name = "without_cuda",
    define_values = {"cuda": "off"},
    visibility = ["//visibility:public"],
)
