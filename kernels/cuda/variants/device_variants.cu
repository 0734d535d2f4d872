// The variants, compiled for the device.
#include "kernels/cuda/variants/table.h"

namespace keygrove {

template <class Body, int kRegisters>
__global__ void __maxnreg__(kRegisters) VariantKernel(const __grid_constant__ LaunchArgs args) {
  RunThread<Body>(args, {blockIdx.x, blockDim.x, threadIdx.x});
}

struct VariantOnDevice {
  using Kernel = DeviceKernel;

  template <class Body, int kRegisters>
  static Kernel Get(uint32_t block_size) {
    return {reinterpret_cast<const void*>(&VariantKernel<Body, kRegisters>), block_size};
  }
};

std::vector<KernelVariant<DeviceKernel>> DeviceVariants() {
  return VariantTable<VariantOnDevice>::List();
}

}  // namespace keygrove
