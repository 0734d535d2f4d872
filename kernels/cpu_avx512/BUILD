load("//kernels:lanes.bzl", "lane_kernels")

lane_kernels(
    name = "avx512",
    srcs = ["avx512.cc"],
    copts = [
        "-mavx512f",
        # Load round constants from memory: a broadcast from a general register takes a vector slot.
        "-mtune-ctrl=^inter_unit_moves_to_vec",
    ],
)
