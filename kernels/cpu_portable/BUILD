load("//kernels/lanes:lanes.bzl", "lane_kernels")

lane_kernels(
    name = "portable",
    srcs = ["portable.cc"],
    instrumented = "address",
)
