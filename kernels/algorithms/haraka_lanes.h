// The leaves and nodes of SPHINCS+-Haraka with n = 16, one to a lane. It has the addresses of
// slhdsa_lanes.h, and algorithms.h describes the interface. All lanes must hold one kind of tree.
#pragma once

#include <cstdint>

#include "kernels/core/tree_input.h"
#include "kernels/hash/haraka.h"
#include "kernels/hash/inline.h"
#include "schemes/core/haraka_constants.h"
#include "schemes/core/tree.h"

namespace keygrove {

// `Numbers` is a lane type of 32-bit words, with as many lanes as `Aes` has.
template <class Aes, class Numbers>
class HarakaLanes {
 public:
  using Lanes = Numbers;
  using Word = typename Lanes::Word;
  using Value = AesBlocks<Aes>;
  static_assert(Value::kLanes == Lanes::kLanes);

  static constexpr bool kHasFors = true;

  static bool Computes(const LeafParams& params) {
    constexpr LeafParams kFors = ForsLeaf(Scheme::kSphincs, HashFunction::kHaraka, 16);
    constexpr int kChains = ChainCount(16, 4);
    return params.scheme == kFors.scheme && params.hash == kFors.hash && params.n == kFors.n &&
           params.derivation == Derivation::kStandard &&
           ((params.log_w == 4 && params.chains == kChains) ||
            (params.log_w == kFors.log_w && params.chains == kFors.chains));
  }

  template <class TreeOfLane>
  KG_INLINE explicit HarakaLanes(const TreeOfLane& tree)
      : hash_(Value::Load([&](int lane) { return tree(lane)->public_seed; }), kHarakaConstants),
        secret_seed_(Value::Load([&](int lane) { return tree(lane)->secret_seed; })),
        // Four zero bytes come between the layer and the tree.
        place_(Value::Of([&](int lane, int i) {
          uint32_t word = 0;
          if (i != 1) __builtin_memcpy(&word, tree(lane)->address + (i == 0 ? 0 : 4 * i - 4), 4);
          return word;
        })),
        is_fors_(tree(0)->is_fors) {
    for (int lane = 0; lane < Lanes::kLanes; ++lane) {
      fors_leaf_[lane] = tree(lane)->fors_leaf;
      first_leaf_[lane] = tree(lane)->fors_tree << tree(lane)->height;
    }
  }

  static constexpr int kFirstStep = -1;

  KG_INLINE Value ChainStart(const LeafParams& /*params*/, Word /*leaf*/, Word /*chain*/) const {
    return secret_seed_;
  }

  KG_INLINE Value Walk(Word leaf, Word chain, Value value, int from, int to) const {
    const Word zero = {};
    const Value address =
        is_fors_ ? Address(0, fors_leaf_, zero, first_leaf_ | leaf) : Address(0, leaf, chain, zero);
    KG_ROLLED
    for (int step = from; step < to; ++step) {
      const uint32_t secret_type = is_fors_ ? kForsSecretType : kChainSecretType;
      const uint32_t step_type = is_fors_ ? kForsNodeType : kChainStepType;
      const Value tweak = step < 0 ? LastByteOfWord<0>(secret_type)
                                   : LastByteOfWord<0>(step_type) ^ LastByteOfWord<3>(step);
      value = hash_.Short(place_, address ^ tweak, value);
    }
    return value;
  }

  template <class IndexOfLane, class EndOfChain>
  KG_INLINE Value Leaf(const LeafParams& params, const IndexOfLane& leaf,
                       const EndOfChain& chain_end) const {
    if (is_fors_) return chain_end(0);
    Word key_pair = {};
    for (int lane = 0; lane < Lanes::kLanes; ++lane) key_pair[lane] = leaf(lane);
    auto sponge = StartSponge(Address(kLeafType, key_pair, Word{}, Word{}));
    KG_ROLLED
    for (int chain = 0; chain < params.chains; ++chain)
      hash_.Absorb(sponge, chain, chain_end(chain));
    return hash_.Squeeze(sponge, params.chains);
  }

  template <class IndexOfLane>
  KG_INLINE Value Parent(uint32_t level, const IndexOfLane& index, const Value& left,
                         const Value& right) const {
    Word number = first_leaf_ >> level;
    for (int lane = 0; lane < Lanes::kLanes; ++lane) number[lane] |= index(lane);
    auto sponge = StartSponge(
        Address(is_fors_ ? kForsNodeType : kTreeNodeType, fors_leaf_, Lanes::Splat(level), number));
    hash_.Absorb(sponge, 0, left);
    hash_.Absorb(sponge, 1, right);
    return hash_.Squeeze(sponge, 2);
  }

 private:
  static constexpr uint32_t kChainStepType = 0;
  static constexpr uint32_t kLeafType = 1;
  static constexpr uint32_t kTreeNodeType = 2;
  static constexpr uint32_t kForsNodeType = 3;
  static constexpr uint32_t kChainSecretType = 5;
  static constexpr uint32_t kForsSecretType = 6;

  // The second half of an address.
  KG_INLINE static Value Address(uint32_t type, Word key_pair, Word chain_or_level,
                                 Word step_or_index) {
    const Word words[] = {Lanes::Splat(type), key_pair, chain_or_level, step_or_index};
    return Value::Of([&](int lane, int i) { return __builtin_bswap32(words[i][lane]); });
  }

  template <int kWord>
  KG_INLINE static Value LastByteOfWord(uint32_t byte) {
    Value value = Value::Of([](int, int i) { return i == kWord ? 0xff000000 : 0; });
    KG_UNROLL
    for (auto& vector : value.vectors) vector &= byte << 24;
    return value;
  }

  KG_INLINE typename LaneHaraka<Aes>::State StartSponge(const Value& address) const {
    typename LaneHaraka<Aes>::State sponge = {{place_}};
    hash_.Absorb(sponge, 1, address);
    return sponge;
  }

  LaneHaraka<Aes> hash_;
  Value secret_seed_;
  Value place_;
  Word fors_leaf_ = {};
  Word first_leaf_ = {};
  bool is_fors_;
};

}  // namespace keygrove
