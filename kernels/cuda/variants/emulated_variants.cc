// The variants, compiled for the host. Registers and block sizes mean nothing there.
#include "kernels/cuda/variants/table.h"

namespace keygrove {
namespace {

struct VariantOnHost {
  using Kernel = EmulatedKernel;

  template <class Body, int kRegisters>
  static Kernel Get(uint32_t /*block_size*/) {
    return &RunThread<Body>;
  }
};

}  // namespace

std::vector<KernelVariant<EmulatedKernel>> EmulatedVariants() {
  return VariantTable<VariantOnHost>::List();
}

}  // namespace keygrove
