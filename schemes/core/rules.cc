#include "schemes/core/rules.h"

namespace keygrove {

Digits ChainRules::DigitsToSign(const LeafParams& params, const Node& digest) const {
  return DigitsOf(params, digest);
}

Node ChainRules::Leaf(const TreeSpec& tree, LeafIndex leaf) const {
  const LeafParams& params = tree.params.leaf;
  return LeafFromChainEnds(tree, leaf,
                           StartChains(tree, leaf, Digits(params.chains, LastDigit(params))));
}

std::vector<Node> ChainRules::SignDigest(const TreeSpec& tree, LeafIndex leaf,
                                         const Node& digest) const {
  return StartChains(tree, leaf, DigitsToSign(tree.params.leaf, digest));
}

Node ChainRules::ImpliedLeaf(const TreeSpec& tree, LeafIndex leaf, const Node& digest,
                             std::vector<Node> values) const {
  FinishChains(tree, leaf, DigitsToSign(tree.params.leaf, digest), absl::MakeSpan(values));
  return LeafFromChainEnds(tree, leaf, values);
}

Digits DigitsOf(const LeafParams& params, const Node& digest) {
  const int last = LastDigit(params);
  const int digest_digits = 8 * params.n / params.log_w;
  Digits digits(params.chains);
  int checksum = 0;
  for (int i = 0; i < digest_digits; ++i) {
    const int bit = i * params.log_w;
    digits[i] = digest.bytes[bit / 8] >> (8 - params.log_w - bit % 8) & last;
    checksum += last - digits[i];
  }
  for (int i = params.chains - 1; i >= digest_digits; --i, checksum >>= params.log_w) {
    digits[i] = checksum & last;
  }
  return digits;
}

}  // namespace keygrove
