// The kernels that only Arm has. It also has lane_kernel.h's PortableKernel and Aes128Kernel.
#pragma once

#include "kernels/lanes/lane_kernel.h"

namespace keygrove {

// BUILD holds these kernels' frames to this bound, so that there is less stack to wipe after them.
inline constexpr int kArmShaFrameBytes = 12 * 1024;

// Needs the SHA-256 instructions.
LaneKernel ArmSha2Kernel(const LeafParams& params);

// Needs the SHA-512 and SHA-3 instructions too. It has only the leaves that gain from those.
LaneKernel ArmSha3Kernel(const LeafParams& params);

}  // namespace keygrove
