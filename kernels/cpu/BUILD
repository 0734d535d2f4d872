load("@conda//:prefix.bzl", "IS_ARM")
load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_kernels"])

ARM_KERNELS = [
    "//kernels/cpu_arm:aes",
    "//kernels/cpu_arm:neon",
    "//kernels/cpu_arm:sha2",
    "//kernels/cpu_arm:sha3",
]

X86_KERNELS = [
    "//kernels/cpu_avx2:aes256",
    "//kernels/cpu_avx2:avx2",
    "//kernels/cpu_avx2:sha_ni",
    "//kernels/cpu_avx512:aes512",
    "//kernels/cpu_avx512:avx512",
    "//kernels/cpu_avx512:avx512_bw",
    "//kernels/cpu_avx512:avx512_sha",
    "//kernels/cpu_avx512:avx512_x2",
    "//kernels/cpu_portable:aes128",
    "//kernels/cpu_portable:portable",
]

KERNELS = ARM_KERNELS if IS_ARM else X86_KERNELS

library(
    name = "cpu",
    srcs = glob(
        ["*.cc"],
        exclude = ["x86_sets.cc" if IS_ARM else "arm_sets.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = KERNELS + [
        "//kernels/core",
        "//kernels/lanes",
    ],
)

# The kernels are most of what is installed, so the programs and the C library share one copy.
# The rules_cc that comes with the toolchain does not offer this rule.
# buildifier: disable=native-cc-shared-library
cc_shared_library(
    name = "shared",
    additional_linker_inputs = ["exports.map"],
    shared_lib_name = "libkeygrove-kernels.so",
    user_link_flags = [
        "-Wl,-soname,libkeygrove-kernels.so",
        "-Wl,--version-script=$(location exports.map)",
    ],
    deps = KERNELS,
)
