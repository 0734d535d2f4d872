// Finds a kernel, compiled for the device or for the emulator. Null means that there is none.
#pragma once

#include <cstdint>

#include "kernels/cuda/device/launch.h"

namespace keygrove {

struct DeviceKernel {
  const void* function = nullptr;  // For cudaLaunchKernel.
  uint32_t block_size = kDeviceBlockSize;
};
// Variants from 1 on compute the same as number 0, and may be faster on some cards.
DeviceKernel FindDeviceKernel(KernelKind kind, const LeafParams& params, uint32_t variant);

using EmulatedKernel = void (*)(const LaunchArgs& args, GridPoint point);
EmulatedKernel FindEmulatedKernel(KernelKind kind, const LeafParams& params);

}  // namespace keygrove
