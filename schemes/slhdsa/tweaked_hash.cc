#include "schemes/slhdsa/tweaked_hash.h"

#include <algorithm>
#include <utility>

namespace keygrove {
namespace {

constexpr int kAddressSize = 32;
constexpr int kShortAddressSize = 22;  // Section 11.2.

// Returns where the number starts.
uint8_t* PutBefore(uint8_t* end, uint64_t number, int size) {
  for (; size > 0; --size, number >>= 8) *--end = number & 0xff;
  return end;
}

}  // namespace

HashFunction WideHashOf(const LeafParams& params) {
  return params.hash == HashFunction::kSha256 && params.n > 16 ? HashFunction::kSha512
                                                               : params.hash;
}

int TweakedHash::CompressionsFor(const LeafParams& params, int nodes) {
  if (params.hash == HashFunction::kHaraka) {
    return nodes == 1 ? 1 : (kAddressSize + nodes * params.n) / 32 + 1;
  }
  const int prefix =
      params.hash == HashFunction::kSha256 ? kShortAddressSize : params.n + kAddressSize;
  return BlocksFor(nodes == 1 ? params.hash : WideHashOf(params), prefix + nodes * params.n);
}

TweakedHash::TweakedHash(const TreeSpec& tree, HashFunction function) : n_(tree.params.leaf.n) {
  // Haraka takes PK.seed into its round constants, and not into each input.
  const bool is_haraka = function == HashFunction::kHaraka;
  if (is_haraka) {
    haraka_.emplace(tree.public_seed);
  } else {
    hash_.emplace(function, n_);
    std::ranges::copy(tree.public_seed, prefix_.begin());
  }
  if (tree.params.leaf.hash == HashFunction::kSha256) {
    seed_block_ = function == HashFunction::kSha256 ? 64 : 128;
    prefix_[seed_block_] = tree.layer;
    PutBefore(&prefix_[seed_block_ + 9], tree.tree, 8);
    size_ = seed_block_ + kShortAddressSize;
  } else {
    const size_t seed = is_haraka ? 0 : tree.public_seed.size();
    PutBefore(&prefix_[seed + 4], tree.layer, 4);
    PutBefore(&prefix_[seed + 16], tree.tree, 8);
    size_ = seed + kAddressSize;
  }
}

void TweakedHash::KeepSeedBlock() {
  if (kept_ == seed_block_ || !hash_.has_value()) return;
  hash_->KeepPrefix(ByteView(prefix_).first(seed_block_));
  kept_ = seed_block_;
}

void TweakedHash::Into(Node& result, const TweakAddress& address, ByteView value, ByteView more) {
  uint8_t* at = PutBefore(&prefix_[size_], address.step_or_index, 4);
  at = PutBefore(PutBefore(at, address.chain_or_level, 4), address.key_pair, 4);
  PutBefore(at, static_cast<uint8_t>(address.type), 1);
  const ByteView prefix = ByteView(prefix_).first(size_).subspan(kept_);
  if (hash_.has_value()) {
    hash_->Into(result, {prefix, value, more});
  } else if (haraka_.has_value() && std::cmp_equal(value.size() + more.size(), n_)) {
    haraka_->Short(result, n_, {prefix, value});
  } else if (haraka_.has_value()) {
    for (const ByteView part : {prefix, value, more}) haraka_->Add(part);
    result = {};
    haraka_->Finish({result.bytes, static_cast<size_t>(n_)});
  }
}

}  // namespace keygrove
