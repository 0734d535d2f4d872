load("//tools/bazel:cc.bzl", "library")

package(default_visibility = ["//:uses_kernels"])

library(
    name = "cpu",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//kernels/core",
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
        "//kernels/lanes",
    ],
)
