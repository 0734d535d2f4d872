// Other ways to compile or launch a kernel, of which only a card can tell whether they are faster.
// tools/gpu-check times them. The product links none of them.
#pragma once

#include <vector>

#include "kernels/cuda/kernels.h"

namespace keygrove {

// `kernel` takes the place of the product's for this kind and these leaves. It may be null.
template <class Kernel>
struct KernelVariant {
  const char* name;
  LeafParams params;
  KernelKind kind;
  Kernel kernel;

  // For a driver to use in place of `find`.
  auto Finder(Kernel (*find)(KernelKind, const LeafParams&)) const {
    return [variant = *this, find](KernelKind kind, const LeafParams& params) {
      return kind == variant.kind && params == variant.params ? variant.kernel : find(kind, params);
    };
  }
};

std::vector<KernelVariant<DeviceKernel>> DeviceVariants();
std::vector<KernelVariant<EmulatedKernel>> EmulatedVariants();

}  // namespace keygrove
