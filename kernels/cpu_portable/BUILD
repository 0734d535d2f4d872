load("//kernels:lanes.bzl", "lane_kernels")

lane_kernels(
    name = "portable",
    srcs = ["portable.cc"],
)
