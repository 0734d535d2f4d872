// The back ends of Arm, and what each needs of the CPU.
#include <sys/auxv.h>

#include "kernels/cpu/driver.h"
#include "kernels/cpu_arm/entry_points.h"

namespace keygrove {
namespace {

bool CpuHas(uint64_t features) { return (getauxval(AT_HWCAP) & features) == features; }

LaneKernel KernelOnNeon(const LeafParams& params) {
  if (params.hash != HashFunction::kHaraka) return PortableKernel(params);
  return CpuHas(HWCAP_AES) ? Aes128Kernel(params) : LaneKernel();
}

LaneKernel WithSmallFrames(LaneKernel kernel) {
  kernel.frame_bytes = kArmShaFrameBytes;
  return kernel;
}

LaneKernel KernelOnSha256(const LeafParams& params) {
  return WithSmallFrames(ArmSha2Kernel(params));
}

LaneKernel KernelOnAllShaInstructions(const LeafParams& params) {
  const LaneKernel kernel = WithSmallFrames(ArmSha3Kernel(params));
  return kernel.lanes > 0 ? kernel : KernelOnSha256(params);
}

}  // namespace

const std::vector<InstructionSet>& InstructionSets() {
  static const auto* const kSets = new std::vector<InstructionSet>{
      {"portable", "", true, &KernelOnNeon},
      {"arm-sha2", "the SHA-256 instructions", CpuHas(HWCAP_SHA2), &KernelOnSha256, "arm-sha3"},
      {"arm-sha3", "the SHA-512 and SHA-3 instructions",
       CpuHas(HWCAP_SHA2 | HWCAP_SHA512 | HWCAP_SHA3), &KernelOnAllShaInstructions},
  };
  return *kSets;
}

}  // namespace keygrove
