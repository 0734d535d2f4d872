// SLH-DSA's leaves and nodes (FIPS 205), one to a lane, in the hypertree and in FORS trees.
// algorithms.h describes the interface.
#pragma once

#include <cstdint>

#include "kernels/core/tree_input.h"
#include "kernels/hash/inline.h"
#include "kernels/hash/lane_bytes.h"
#include "kernels/hash/message.h"
#include "kernels/hash/stream_hash.h"
#include "schemes/core/tree.h"

namespace keygrove {

// `NodeHash` is for H and T, and has the same lanes. A FORS leaf is a chain of one step under other
// addresses, so one chain loop serves both kinds of tree. All lanes must hold the same kind.
template <class HashType, int kN, class NodeHash = HashType>
class SlhDsaLanes {
 public:
  using Hash = HashType;
  using Lanes = typename Hash::Lanes;
  using Word = typename Lanes::Word;
  using Value = LaneBytes<Hash, kN>;

  static constexpr bool kHasFors = true;

  static bool Computes(const LeafParams& params) {
    constexpr int kDraftLogW = kN == 24 ? 3 : 2;
    return params.scheme == Scheme::kSlhDsa && params.n == kN &&
           params.derivation == Derivation::kStandard &&
           (HasWidth<4>(params) || HasWidth<kDraftLogW>(params) ||
            (params.chains == 1 && params.log_w == 1));
  }

  template <class TreeOfLane>
  KG_INLINE explicit SlhDsaLanes(const TreeOfLane& tree)
      : secret_seed_(Value::Load([&](int lane) { return tree(lane)->secret_seed; })),
        fors_leaf_(Gather<Lanes>([&](int lane) { return tree(lane)->fors_leaf; })),
        is_fors_(tree(0)->is_fors) {
    KG_ROLLED
    for (int lane = 0; lane < Lanes::kLanes; ++lane) {
      first_leaves_[lane] = tree(lane)->fors_tree << tree(lane)->height;
    }
    first_leaf_ = Gather<Lanes>([&](int lane) { return first_leaves_[lane]; });

    const Value seed = Value::Load([&](int lane) { return tree(lane)->public_seed; });
    const auto place = Place::Load([&](int lane) { return tree(lane)->address; });
    if constexpr (kIsSha2) {
      // Section 11.2 keeps only the last of the layer's four bytes.
      header_.template Put<0>(place.template Without<3>());
      seeded_ = SeedBlock<Hash>(seed);
      if constexpr (kHasTwoHashes) node_seeded_ = SeedBlock<NodeHash>(seed);
    } else {
      // Four zero bytes come between the layer and the tree.
      Place tree_alone;
      tree_alone.template Put<4>(place.template Without<4>());
      header_.template Put<0>(seed);
      header_.template Put<kN>(place ^ tree_alone);
      header_.template Put<kN + 4>(tree_alone);
    }
  }

  // PRF is F of SK.seed under another type of address, so it is simply the step before step 0.
  static constexpr int kFirstStep = -1;

  KG_INLINE Value ChainStart(const LeafParams& /*params*/, Word /*leaf*/, Word /*chain*/) const {
    return secret_seed_;
  }

  KG_INLINE Value ChainEnd(const LeafParams& params, Word leaf, int chain) const {
    return Walk(leaf, Lanes::Splat(chain), secret_seed_, kFirstStep, (1 << params.log_w) - 1);
  }

  // Algorithms 5, 6, 14 and 15.
  KG_INLINE Value Walk(Word leaf, Word chain, Value value, int from, int to) const {
    const Word key_pair = is_fors_ ? fors_leaf_ : leaf;
    const Word index = is_fors_ ? first_leaf_ | leaf : Lanes::Splat(0);
    KG_ROLLED
    while (from < to) {
      const bool derives = from < 0;
      Message<Hash, kStart<Hash> + kHeaderSize + kN> base;
      base.template Put<kStart<Hash>>(Header(ChainType(derives), key_pair, chain, index));
      constexpr int kStep = kStart<Hash> + kHeaderSize - 1;
      const auto midstate = base.template Advance<kStep>(Seeded<Hash>(seeded_));
      const int end = derives ? 1 : to;
      KG_ROLLED
      for (int step = derives ? 0 : from; step < end; ++step) {
        auto message = base;
        message.template PutUniform<kStep, 1>(step & 0xff);
        message.template Put<kStep + 1>(value);
        value = message.template DigestInline<kN>(midstate);
      }
      from = derives ? 0 : to;
    }
    return value;
  }

  // The same for values[i] on chain `chain | i`. The SHA instructions run rounds in pairs, so they
  // gain nothing from knowing the chain beforehand, and a leaf's chains can share all set-up.
  static constexpr bool kHasOwnRuns = requires { Hash::kNeedsShortLoops; };
  KG_INLINE void WalkRun(Word leaf, Word chain, Value* values, int count, int from, int to) const {
    const Word key_pair = is_fors_ ? fors_leaf_ : leaf;
    const Word index = is_fors_ ? first_leaf_ | leaf : Lanes::Splat(0);
    KG_ROLLED
    while (from < to) {
      const bool derives = from < 0;
      Message<Hash, kStart<Hash> + kHeaderSize + kN> base;
      base.template Put<kStart<Hash>>(Header(ChainType(derives), key_pair, chain, index));
      constexpr int kStep = kStart<Hash> + kHeaderSize - 1;
      constexpr int kChain = kStep - 4;
      const auto midstate = base.template Advance<kChain>(Seeded<Hash>(seeded_));
      const int end = derives ? 1 : to;
      KG_ROLLED
      for (int i = 0; i < count; ++i) {
        Value value = values[i];
        KG_ROLLED
        for (int step = derives ? 0 : from; step < end; ++step) {
          auto message = base;
          message.template PutUniform<kChain, 1>(i & 0xff);
          message.template PutUniform<kStep, 1>(step & 0xff);
          message.template Put<kStep + 1>(value);
          value = message.template DigestInline<kN>(midstate);
        }
        values[i] = value;
      }
      from = derives ? 0 : to;
    }
  }

  // One step of algorithm 5, whose number may differ from lane to lane. It is not for FORS.
  static constexpr bool kStepDerivesSecrets = false;
  KG_INLINE auto MidstateOfSteps(Word leaf) const {
    Message<Hash, kStart<Hash> + kHeaderSize + kN> base;
    base.template Put<kStart<Hash>>(Header(kChainStepType, leaf, Lanes::Splat(0), Lanes::Splat(0)));
    constexpr int kChain = kStart<Hash> + kHeaderSize - 5;
    return base.template Advance<kChain>(Seeded<Hash>(seeded_));
  }
  template <class AnyMidstate>
  KG_INLINE Value Step(const AnyMidstate& midstate, Word leaf, Word chain, Word step,
                       const Value& value) const {
    Message<Hash, kStart<Hash> + kHeaderSize + kN> message;
    message.template Put<kStart<Hash>>(Header(kChainStepType, leaf, chain, step));
    message.template Put<kStart<Hash> + kHeaderSize>(value);
    return message.template DigestInline<kN>(midstate);
  }

  // Algorithm 6.
  template <class IndexOfLane, class EndOfChain>
  KG_INLINE Value Leaf(const LeafParams& params, const IndexOfLane& leaf,
                       const EndOfChain& chain_end) const {
    const Word zero = Lanes::Splat(0);
    auto hash =
        StartLeaf(Header(kLeafType, Gather<Lanes>(leaf), zero, zero).template As<NodeHash>());
    KG_ROLLED
    for (int chain = 0; chain < params.chains; ++chain) {
      const Value end = chain_end(chain);
      if (is_fors_) return end;
      hash.Append(end.template As<NodeHash>());
    }
    return hash.template Finish<kN>().template As<Hash>();
  }

  // Algorithms 9 and 15.
  template <class IndexOfLane>
  KG_INLINE Value Parent(uint32_t level, const IndexOfLane& index, const Value& left,
                         const Value& right) const {
    constexpr int kLeft = kStart<NodeHash> + kHeaderSize;
    const Word number =
        Gather<Lanes>([&](int lane) { return first_leaves_[lane] >> level | index(lane); });
    Message<NodeHash, kLeft + 2 * kN> message;
    message.template Put<kStart<NodeHash>>(
        Header(is_fors_ ? kForsNodeType : kTreeNodeType, fors_leaf_, Lanes::Splat(level), number)
            .template As<NodeHash>());
    message.template Put<kLeft>(left.template As<NodeHash>());
    message.template Put<kLeft + kN>(right.template As<NodeHash>());
    return message.template Digest<kN>(Seeded<NodeHash>(NodeSeeded())).template As<Hash>();
  }

 private:
  using Place = LaneBytes<Hash, 12>;  // The layer and the tree.

  static constexpr bool kIsSha2 = Hash::kBigEndian;
  static constexpr bool kHasTwoHashes = NodeHash::kBlockBytes != Hash::kBlockBytes;

  // SHA-2 gives PK.seed a block of its own. What follows that, up to the nodes, is the header.
  template <class AnyHash>
  static constexpr int kStart = kIsSha2 ? AnyHash::kBlockBytes : 0;
  static constexpr int kHeaderSize = kIsSha2 ? 22 : kN + 32;

  // Section 4.2.
  static constexpr uint32_t kChainStepType = 0;
  static constexpr uint32_t kLeafType = 1;
  static constexpr uint32_t kTreeNodeType = 2;
  static constexpr uint32_t kForsNodeType = 3;
  static constexpr uint32_t kChainSecretType = 5;
  static constexpr uint32_t kForsSecretType = 6;

  template <int kLogW>
  static bool HasWidth(const LeafParams& params) {
    constexpr int kChains = ChainCount(kN, kLogW);
    return params.log_w == kLogW && params.chains == kChains;
  }

  KG_INLINE uint32_t ChainType(bool derives) const {
    const uint32_t secret_type = is_fors_ ? kForsSecretType : kChainSecretType;
    const uint32_t step_type = is_fors_ ? kForsNodeType : kChainStepType;
    return derives ? secret_type : step_type;
  }

  template <class AnyHash>
  KG_INLINE static typename AnyHash::State SeedBlock(const Value& seed) {
    Block<AnyHash> block;
    block.template Put<0>(seed.template As<AnyHash>());
    return CompressShared<AnyHash>(AnyHash::Initial(), block);
  }

  template <class AnyHash>
  KG_INLINE static Midstate<AnyHash, kStart<AnyHash>> Seeded(const typename AnyHash::State& state) {
    if constexpr (kIsSha2) {
      return {state, state};
    } else {
      return EmptyMidstate<AnyHash>();
    }
  }

  KG_INLINE const typename NodeHash::State& NodeSeeded() const {
    if constexpr (kHasTwoHashes) {
      return node_seeded_;
    } else {
      return seeded_;
    }
  }

  KG_INLINE LaneBytes<Hash, kHeaderSize> Header(uint32_t type, Word key_pair, Word chain_or_level,
                                                Word step_or_index) const {
    LaneBytes<Hash, kHeaderSize> header;
    header.template Put<0>(header_);
    header.template PutUniform<kHeaderSize - 13, 1>(type);
    header.template PutInteger<kHeaderSize - 12, 4>(key_pair);
    header.template PutInteger<kHeaderSize - 5, 1>(chain_or_level);
    header.template PutInteger<kHeaderSize - 4, 4>(step_or_index);
    return header;
  }

  KG_INLINE StreamHash<NodeHash, kHeaderSize, kN> StartLeaf(
      const LaneBytes<NodeHash, kHeaderSize>& header) const {
    if constexpr (kIsSha2) {
      return {NodeSeeded(), header};
    } else {
      return StreamHash<NodeHash, kHeaderSize, kN>(header);
    }
  }

  Value secret_seed_;
  LaneBytes<Hash, kIsSha2 ? 9 : kN + 16> header_;  // Up to the address's type.
  // After the block of PK.seed. SHAKE has none.
  typename Hash::State seeded_;
  typename NodeHash::State node_seeded_;
  // Section 8.2: a forest numbers its leaves on through all its trees.
  Word fors_leaf_;
  Word first_leaf_;
  uint32_t first_leaves_[Lanes::kLanes] = {};
  bool is_fors_;
};

}  // namespace keygrove
