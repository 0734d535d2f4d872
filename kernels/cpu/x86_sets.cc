// The back ends of x86-64, and what each needs of the CPU.
#include "kernels/cpu/driver.h"

namespace keygrove {
namespace {

// Haraka and SWIFFT need more of a CPU than its vectors. Without that, a narrower kernel stands in.
LaneKernel KernelOf128Bits(const LeafParams& params) {
  if (params.hash != HashFunction::kHaraka) return PortableKernel(params);
  return __builtin_cpu_supports("aes") ? Aes128Kernel(params) : LaneKernel();
}

LaneKernel KernelOf256Bits(const LeafParams& params) {
  if (params.hash != HashFunction::kHaraka) return Avx2Kernel(params);
  return __builtin_cpu_supports("vaes") ? Aes256Kernel(params) : KernelOf128Bits(params);
}

LaneKernel KernelOf512Bits(const LeafParams& params) {
  if (params.hash == HashFunction::kHaraka) {
    return __builtin_cpu_supports("vaes") ? Aes512Kernel(params) : KernelOf128Bits(params);
  }
  if (params.hash != HashFunction::kSwifft) return Avx512Kernel(params);
  return __builtin_cpu_supports("avx512bw") ? Avx512BwKernel(params) : Avx2Kernel(params);
}

}  // namespace

const std::vector<InstructionSet>& InstructionSets() {
  const bool avx2 = __builtin_cpu_supports("avx2");
  const bool avx512 = __builtin_cpu_supports("avx512f");
  const bool sha = __builtin_cpu_supports("sha") && __builtin_cpu_supports("sse4.1");
  static const auto* const kSets = new std::vector<InstructionSet>{
      {"portable", "", true, &KernelOf128Bits, "avx2"},
      {"avx2", "AVX2", avx2, &KernelOf256Bits, "avx512"},
      {"sha-ni", "the SHA extensions", sha, &ShaNiKernel},
      // The SHA instructions have only a legacy encoding, which stalls Intel's vector code.
      {"avx512-sha", "AMD's AVX-512 with the SHA extensions",
       avx512 && sha && __builtin_cpu_is("amd"), &Avx512ShaKernel},
      {"avx512-x2", "AVX-512", avx512, &Avx512x2Kernel},
      {"avx512", "AVX-512", avx512, &KernelOf512Bits},
  };
  return *kSets;
}

}  // namespace keygrove
