#include "kernels/core/backend.h"

#include <algorithm>

namespace keygrove {

void FillTreeInput(const TreeSpec& spec, TreeInput& input) {
  input = {};
  std::ranges::copy(spec.secret_seed.Reveal(), input.secret_seed);
  std::ranges::copy(spec.public_seed, input.public_seed);
  std::ranges::copy(BigEndian(spec.layer, 4), input.address);
  std::ranges::copy(BigEndian(spec.tree, 8), input.address + 4);
  input.height = spec.params.height;
}

}  // namespace keygrove
