#include "kernels/cpu/driver.h"

#include <cstring>
#include <span>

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

// No more than three of the kernels' frames are live at once. The stack grows downwards, so they
// lay at the end of this array.
[[gnu::noinline]] void WipeKernelStack(int frame_bytes) {
  constexpr size_t kFrames = 3;
  std::array<uint8_t, kFrames * kMaxFrameBytes> stack;
  const std::span<uint8_t> used = std::span(stack).last(kFrames * frame_bytes);
  explicit_bzero(used.data(), used.size());
}

}  // namespace keygrove
