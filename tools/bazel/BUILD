"""Rules and templates that connect Bazel to the conda toolchain."""

config_setting(
    name = "without_cuda",
    define_values = {"cuda": "off"},
    visibility = ["//visibility:public"],
)

# Stands in for @platforms//:incompatible, whose package loads rules that Bazel would download.
constraint_setting(name = "impossible")

constraint_value(
    name = "incompatible",
    constraint_setting = ":impossible",
    visibility = ["//visibility:public"],
)
