load("//kernels/lanes:lanes.bzl", "lane_kernels")

# kArmShaFrameBytes in entry_points.h.
SMALL_FRAMES = ["-Wframe-larger-than=12288"]

lane_kernels(
    name = "neon",
    srcs = [
        "neon.cc",
        "neon_lanes.h",
    ],
    for_arm = True,
)

lane_kernels(
    name = "aes",
    srcs = ["aes.cc"],
    copts = [
        "-march=armv8-a+aes",
        # GCC drops the zeros of a vector whose every word is set later, and then misses them.
        "-Wno-maybe-uninitialized",
    ],
    for_arm = True,
)

lane_kernels(
    name = "sha2",
    srcs = [
        "neon_lanes.h",
        "row_sha2.h",
        "sha2.cc",
        "sha256_unit.h",
    ],
    hdrs = ["entry_points.h"],
    copts = SMALL_FRAMES + ["-march=armv8-a+sha2"],
    for_arm = True,
)

lane_kernels(
    name = "sha3",
    srcs = [
        "row_sha2.h",
        "sha256_unit.h",
        "sha3.cc",
        "sha512_unit.h",
    ],
    hdrs = ["entry_points.h"],
    copts = SMALL_FRAMES + ["-march=armv8.2-a+sha3"],
    for_arm = True,
)
