// The kernel bodies, compiled for the device.
#include "kernels/cuda/bodies.h"
#include "kernels/cuda/kernels.h"

namespace keygrove {

template <class Body>
__global__ void __launch_bounds__(kDeviceBlockSize, 1)
    Kernel(const __grid_constant__ LaunchArgs args) {
  RunThread<Body>(args, {blockIdx.x, blockDim.x, threadIdx.x});
}

template <class Body>
struct OnDevice {
  static const void* Get() { return reinterpret_cast<const void*>(&Kernel<Body>); }
};

DeviceKernel FindDeviceKernel(KernelKind kind, const LeafParams& params) {
  return {KernelTable<OnDevice>::Find(kind, params)};
}

}  // namespace keygrove
