// The kernel bodies, compiled for the device.
#include "kernels/cuda/device/kernel_table.h"
#include "kernels/cuda/device/kernels.h"
#include "kernels/cuda/device/short_loops.h"

namespace keygrove {

template <class Body, uint32_t kBlockSize>
__global__ void __launch_bounds__(kBlockSize, 1) Kernel(const __grid_constant__ LaunchArgs args) {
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

namespace {

template <class Body, uint32_t kBlockSize = kDeviceBlockSize>
DeviceKernel Launchable() {
  return {reinterpret_cast<const void*>(&Kernel<Body, kBlockSize>), kBlockSize};
}

template <class Body>
struct OnDevice {
  static DeviceKernel Get() { return Launchable<Body>(); }
};

// One block that is in step takes all of a multiprocessor's registers.
template <class Scalar, int kN>
DeviceKernel XmssVariant(KernelKind kind, const LeafParams& params, uint32_t variant) {
  using Plain = Sha2<ThreadLanes<Scalar>>;
  constexpr uint32_t kWholeProcessor = kN == 64 ? 256 : 384;
  if (!XmssLanes<Plain, kN>::Computes(params)) return {};
  if (kind == KernelKind::kLeaves && variant == 1) {
    return Launchable<LeavesBody<XmssLanes<InStep<Plain>, kN>>, kWholeProcessor>();
  }
  if constexpr (kN != 24) {
    if (kind == KernelKind::kLeaves && variant == 2) {
      return Launchable<LeavesBody<XmssLanes<RolledSha2<Scalar>, kN>>>();
    }
  }
  if constexpr (kN == 32) {
    if (kind == KernelKind::kAbreast && variant == 1) {
      return Launchable<AbreastBody<XmssLanes<InStep<Plain>, kN>>>();
    }
  }
  return {};
}

}  // namespace

DeviceKernel FindDeviceKernel(KernelKind kind, const LeafParams& params, uint32_t variant) {
  if (variant == 0) return KernelTable<OnDevice>::Find(kind, params);
  if (params.hash == HashFunction::kSha512) return XmssVariant<uint64_t, 64>(kind, params, variant);
  if (params.hash != HashFunction::kSha256) return {};
  return params.n == 24 ? XmssVariant<uint32_t, 24>(kind, params, variant)
                        : XmssVariant<uint32_t, 32>(kind, params, variant);
}

}  // namespace keygrove
