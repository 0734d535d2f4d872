#include "kernels/cpu/driver.h"

#include <cstring>

namespace keygrove {

const std::vector<InstructionSet>& InstructionSets() {
  const bool avx2 = __builtin_cpu_supports("avx2");
  const bool avx512 = __builtin_cpu_supports("avx512f");
  const bool sha = __builtin_cpu_supports("sha") && __builtin_cpu_supports("sse4.1");
  static const auto* const kSets = new std::vector<InstructionSet>{
      {"portable", "", true, &PortableKernel, "avx2"},
      {"avx2", "AVX2", avx2, &Avx2Kernel, "avx512"},
      {"sha-ni", "the SHA extensions", sha, &ShaNiKernel},
      // The SHA instructions have only a legacy encoding, which stalls Intel's vector code.
      {"avx512-sha", "AMD's AVX-512 with the SHA extensions",
       avx512 && sha && __builtin_cpu_is("amd"), &Avx512ShaKernel},
      {"avx512", "AVX-512", avx512, &Avx512Kernel},
  };
  return *kSets;
}

// lanes.bzl caps the kernels' frames, and no more than three are live at once.
[[gnu::noinline]] void WipeKernelStack() {
  std::array<uint8_t, size_t{3} * 40 * 1024> stack;
  explicit_bzero(stack.data(), stack.size());
}

}  // namespace keygrove
