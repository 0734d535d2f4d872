#include "kernels/cpu_driver.h"

#include <cstring>

namespace keygrove {

const std::vector<InstructionSet>& InstructionSets() {
  static const auto* const kSets = new std::vector<InstructionSet>{
      {"portable", "", true, &PortableKernel},
      {"avx2", "AVX2", static_cast<bool>(__builtin_cpu_supports("avx2")), &Avx2Kernel},
      {"sha-ni", "the SHA extensions",
       __builtin_cpu_supports("sha") && __builtin_cpu_supports("sse4.1"), &ShaNiKernel},
      {"avx512", "AVX-512", static_cast<bool>(__builtin_cpu_supports("avx512f")), &Avx512Kernel},
  };
  return *kSets;
}

// lanes.bzl caps the kernels' frames, and no more than three are live at once.
[[gnu::noinline]] void WipeKernelStack() {
  std::array<uint8_t, size_t{3} * 40 * 1024> stack;
  explicit_bzero(stack.data(), stack.size());
}

}  // namespace keygrove
