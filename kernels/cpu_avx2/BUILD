load("//kernels/lanes:lanes.bzl", "lane_kernels")

lane_kernels(
    name = "avx2",
    srcs = ["avx2.cc"],
    copts = ["-mavx2"],
)

lane_kernels(
    name = "sha_ni",
    srcs = [
        "sha_ni.cc",
        "sha_ni.h",
    ],
    copts = [
        "-msha",
        "-msse4.1",
        "-Wframe-larger-than=12288",  # sha_ni.cc promises this to WipeKernelStack.
    ],
)

lane_kernels(
    name = "aes256",
    srcs = ["aes256.cc"],
    copts = [
        "-mavx2",
        "-mvaes",
    ],
)
