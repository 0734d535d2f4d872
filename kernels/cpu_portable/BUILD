load("//kernels/lanes:lanes.bzl", "lane_kernels")

lane_kernels(
    name = "portable",
    srcs = ["portable.cc"],
    instrumented = "address",
)

lane_kernels(
    name = "aes128",
    srcs = ["aes128.cc"],
    copts = ["-maes"],
)
