load("//kernels/lanes:lanes.bzl", "lane_kernels")

AVX512 = [
    "-mavx512f",
    # Load round constants from memory: a broadcast from a general register takes a vector slot.
    "-mtune-ctrl=^inter_unit_moves_to_vec",
]

lane_kernels(
    name = "avx512",
    srcs = [
        "avx512.cc",
        "lanes.h",
    ],
    copts = AVX512,
)

lane_kernels(
    name = "avx512_x2",
    srcs = [
        "avx512_x2.cc",
        "lanes.h",
        "twin_lanes.h",
        "twin_sha2.h",
    ],
    copts = AVX512 + ["-Wframe-larger-than=98304"],
)

lane_kernels(
    name = "avx512_sha",
    srcs = [
        "avx512_sha.cc",
        "lanes.h",
        "mixed_sha256.h",
    ],
    copts = AVX512 + ["-msha"],
)

lane_kernels(
    name = "aes512",
    srcs = ["aes512.cc"],
    copts = AVX512 + ["-mvaes"],
)

lane_kernels(
    name = "avx512_bw",
    srcs = ["avx512_bw.cc"],
    copts = AVX512 + ["-mavx512bw"],
)
