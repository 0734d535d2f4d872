// The kernel bodies, compiled for the device.
#include "kernels/cuda/kernel_table.h"
#include "kernels/cuda/kernels.h"

namespace keygrove {

template <class Body>
__global__ void __launch_bounds__(kDeviceBlockSize, 1)
    Kernel(const __grid_constant__ LaunchArgs args) {
  if constexpr (requires { Body::kHasPhases; }) {
    KG_ROLLED
    for (uint32_t phase = 0; phase < args.phases; ++phase) {
      RunThread<Body>(args, {blockIdx.x, blockDim.x, threadIdx.x, phase});
      __syncthreads();
    }
  } else {
    RunThread<Body>(args, {blockIdx.x, blockDim.x, threadIdx.x});
  }
}

template <class Body>
struct OnDevice {
  static const void* Get() { return reinterpret_cast<const void*>(&Kernel<Body>); }
};

DeviceKernel FindDeviceKernel(KernelKind kind, const LeafParams& params) {
  return {KernelTable<OnDevice>::Find(kind, params)};
}

}  // namespace keygrove
