// The kernel bodies, compiled for the host.
#include "kernels/cuda/kernel_table.h"
#include "kernels/cuda/kernels.h"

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
