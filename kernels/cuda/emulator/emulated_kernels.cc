// The kernel bodies, compiled for the host.
#include "kernels/cuda/device/kernel_table.h"
#include "kernels/cuda/device/kernels.h"

namespace keygrove {
namespace {

template <class Body>
struct OnHost {
  static EmulatedKernel Get() { return &RunThread<Body>; }
};

}  // namespace

EmulatedKernel FindEmulatedKernel(KernelKind kind, const LeafParams& params) {
  return KernelTable<OnHost>::Find(kind, params);
}

}  // namespace keygrove
