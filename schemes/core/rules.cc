#include "schemes/core/rules.h"

#include <utility>

#include "schemes/core/byte_reader.h"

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

Node ChainRules::LeafFromJoinedEnds(const TreeSpec& tree, LeafIndex leaf, ByteView ends) const {
  return LeafFromChainEnds(tree, leaf,
                           ByteReader(ends).TakeNodes(tree.params.leaf.chains, tree.params.leaf.n));
}

Node ChainRules::ImpliedLeaf(const TreeSpec& tree, LeafIndex leaf, const Node& digest,
                             std::vector<Node> values) const {
  FinishChains(tree, leaf, DigitsToSign(tree.params.leaf, digest), absl::MakeSpan(values));
  return LeafFromChainEnds(tree, leaf, values);
}

std::vector<double> ChancesOfSums(int digits, int last) {
  std::vector<double> chances = {1};
  for (int digit = 0; digit < digits; ++digit) {
    std::vector<double> next(chances.size() + last);
    double window = 0;
    for (size_t sum = 0; sum < next.size(); ++sum) {
      if (sum < chances.size()) window += chances[sum];
      if (std::cmp_greater(sum, last)) window -= chances[sum - last - 1];
      next[sum] = window / (last + 1);
    }
    chances = std::move(next);
  }
  return chances;
}

// The steps left on the digest's chains are the checksum, so its distribution gives the rest.
double MeanVerifierSteps(const LeafParams& params) {
  const int last = LastDigit(params);
  const int digest_digits = 8 * params.n / params.log_w;
  const std::vector<double> chances = ChancesOfSums(digest_digits, last);
  double mean = 0;
  for (int checksum = 0; std::cmp_less(checksum, chances.size()); ++checksum) {
    int steps = checksum;
    for (int i = 0; i < params.chains - digest_digits; ++i) {
      steps += last - (checksum >> (i * params.log_w) & last);
    }
    mean += chances[checksum] * steps;
  }
  return mean;
}

Digits DigitsOf(const LeafParams& params, const Node& digest) {
  const int last = LastDigit(params);
  const int log_w = params.log_w;
  const int digest_digits = 8 * params.n / log_w;
  Digits digits(params.chains);
  uint8_t* digit = digits.data();
  int checksum = digest_digits * last;
  // FIPS 205, algorithm 4: a digit of three bits may reach into the next byte.
  uint32_t window = 0;
  int bits = 0;
  for (const uint8_t byte : ValueOf(digest, params.n)) {
    window = window << 8 | byte;
    for (bits += 8; bits >= log_w; bits -= log_w) {
      *digit = window >> (bits - log_w) & last;
      checksum -= *digit++;
    }
  }
  for (int i = params.chains - 1; i >= digest_digits; --i, checksum >>= log_w) {
    digits[i] = checksum & last;
  }
  return digits;
}

}  // namespace keygrove
