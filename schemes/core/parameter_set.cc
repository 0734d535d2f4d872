#include "schemes/core/parameter_set.h"

#include <bit>

namespace keygrove {

int ParameterSet::HeightFrom(size_t level) const {
  int height = 0;
  for (; level < levels.size(); ++level) height += levels[level].height;
  return height;
}

std::vector<LeafIndex> LeavesAt(const ParameterSet& params, const SignatureIndex& index) {
  std::vector<LeafIndex> leaves(params.levels.size());
  for (size_t level = 0; level < leaves.size(); ++level) {
    leaves[level] =
        (index >> params.HeightFrom(level + 1)).Low64() % LeavesUnder(RootOf(params.levels[level]));
  }
  return leaves;
}

SignatureIndex StartOfFollowingTree(const ParameterSet& params, size_t level,
                                    const SignatureIndex& index) {
  const int height = params.HeightFrom(level);
  return ((index >> height) + 1) << height;
}

// RFC 8391 section 3.1.1 and RFC 8554 appendix B: message digits, then checksum digits.
LeafParams WinternitzLeaf(Scheme scheme, HashFunction hash, int n, int log_w) {
  const int digits = 8 * n / log_w;
  const int checksum_bits = std::bit_width(static_cast<unsigned>(digits * ((1 << log_w) - 1)));
  return {scheme, hash, n, log_w, digits + (checksum_bits + log_w - 1) / log_w};
}

}  // namespace keygrove
