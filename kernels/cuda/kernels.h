// Finds a kernel, compiled for the device or for the emulator. Null means that there is none.
#pragma once

#include <cstdint>

#include "kernels/cuda/launch.h"

namespace keygrove {

struct DeviceKernel {
  const void* function = nullptr;  // For cudaLaunchKernel.
  uint32_t block_size = kDeviceBlockSize;
};
DeviceKernel FindDeviceKernel(KernelKind kind, const LeafParams& params);

using EmulatedKernel = void (*)(const LaunchArgs& args, GridPoint point);
EmulatedKernel FindEmulatedKernel(KernelKind kind, const LeafParams& params);

}  // namespace keygrove
