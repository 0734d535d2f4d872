// LMS leaves and nodes (RFC 8554), one to a lane. algorithms.h describes the interface.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"
#include "kernels/hash/lane_bytes.h"
#include "kernels/hash/message.h"
#include "kernels/hash/stream_hash.h"
#include "schemes/core/tree.h"

namespace keygrove {

template <class HashType, int kN>
class LmsLanes {
 public:
  using Hash = HashType;
  using Lanes = typename Hash::Lanes;
  using Word = typename Lanes::Word;
  using Value = LaneBytes<Hash, kN>;

  static bool Computes(const LeafParams& params) {
    return params.scheme == Scheme::kLms && params.n == kN &&
           params.derivation == Derivation::kStandard &&
           (HasWidth<1>(params) || HasWidth<2>(params) || HasWidth<4>(params) ||
            HasWidth<8>(params));
  }

  template <class TreeOfLane>
  KG_INLINE explicit LmsLanes(const TreeOfLane& tree)
      : id_(Id::Load([&](int lane) { return tree(lane)->public_seed; })),
        seed_(Value::Load([&](int lane) { return tree(lane)->secret_seed; })) {
    KG_ROLLED
    for (int lane = 0; lane < Lanes::kLanes; ++lane) height_[lane] = tree(lane)->height;
  }

  // Appendix A derives a chain's secret from SEED by the chain's own hash with j = 0xff, so that
  // is simply the step before step 0.
  static constexpr int kFirstStep = -1;
  KG_INLINE Value ChainStart(const LeafParams& /*params*/, Word /*leaf*/, Word /*chain*/) const {
    return seed_;
  }

  KG_INLINE Value ChainEnd(const LeafParams& params, Word leaf, int chain) const {
    return Walk(leaf, Lanes::Splat(chain), seed_, kFirstStep, (1 << params.log_w) - 1);
  }

  KG_INLINE Value Walk(Word leaf, Word chain, Value value, int from, int to) const {
    return Walk(LeafMidstate(leaf), leaf, chain, value, from, to);
  }

  // All of a leaf's chains start their hashes with I and q.
  static constexpr int kLeafPrefixSize = 20;
  KG_INLINE Midstate<Hash, kLeafPrefixSize> LeafMidstate(Word leaf) const {
    Message<Hash, kHeaderSize + 1 + kN> message;
    PutHeader(message, leaf, Lanes::Splat(0));
    return message.template Advance<kLeafPrefixSize>(EmptyMidstate<Hash>());
  }

  // Algorithm 1, step 4.
  KG_INLINE Value Walk(const Midstate<Hash, kLeafPrefixSize>& midstate, Word leaf, Word chain,
                       Value value, int from, int to) const {
    Message<Hash, kHeaderSize + 1 + kN> base;
    PutHeader(base, leaf, chain);
    KG_ROLLED
    for (int j = from; j < to; ++j) {
      auto message = base;
      message.template PutUniform<kHeaderSize, 1>(j & 0xff);
      message.template Put<kHeaderSize + 1>(value);
      value = message.template DigestInline<kN>(midstate);
    }
    return value;
  }

  // One step of that, whose number may differ from lane to lane.
  static constexpr bool kStepDerivesSecrets = true;
  KG_INLINE auto MidstateOfSteps(Word leaf) const { return LeafMidstate(leaf); }
  KG_INLINE Value Step(const Midstate<Hash, kLeafPrefixSize>& midstate, Word leaf, Word chain,
                       Word step, const Value& value) const {
    Message<Hash, kHeaderSize + 1 + kN> message;
    PutHeader(message, leaf, chain);
    message.template PutInteger<kHeaderSize, 1>(step);
    message.template Put<kHeaderSize + 1>(value);
    return message.template DigestInline<kN>(midstate);
  }

  // Algorithm 1, step 5, then section 5.3.
  template <class IndexOfLane, class EndOfChain>
  KG_INLINE Value Leaf(const LeafParams& params, const IndexOfLane& leaf,
                       const EndOfChain& chain_end) const {
    LaneBytes<Hash, kHeaderSize> header;
    PutHeader(header, Gather<Lanes>(leaf), Lanes::Splat(kPublicKeyDomain));
    StreamHash<Hash, kHeaderSize, kN> public_key(header);
    KG_ROLLED
    for (int chain = 0; chain < params.chains; ++chain) public_key.Append(chain_end(chain));

    Message<Hash, kHeaderSize + kN> message;
    PutHeader(message, NodeNumber(0, leaf), Lanes::Splat(kLeafDomain));
    message.template Put<kHeaderSize>(public_key.template Finish<kN>());
    return message.template Digest<kN>(EmptyMidstate<Hash>());
  }

  // Section 5.3.
  template <class IndexOfLane>
  KG_INLINE Value Parent(uint32_t level, const IndexOfLane& index, const Value& left,
                         const Value& right) const {
    Message<Hash, kHeaderSize + 2 * kN> message;
    PutHeader(message, NodeNumber(level, index), Lanes::Splat(kInteriorDomain));
    message.template Put<kHeaderSize>(left);
    message.template Put<kHeaderSize + kN>(right);
    return message.template Digest<kN>(EmptyMidstate<Hash>());
  }

 private:
  using Id = LaneBytes<Hash, 16>;
  static constexpr int kHeaderSize = 22;
  static constexpr uint32_t kPublicKeyDomain = 0x8080;
  static constexpr uint32_t kLeafDomain = 0x8282;
  static constexpr uint32_t kInteriorDomain = 0x8383;

  template <int kLogW>
  static bool HasWidth(const LeafParams& params) {
    constexpr int kChains = ChainCount(kN, kLogW);
    return params.log_w == kLogW && params.chains == kChains;
  }

  // Every hash starts with I || u32str(number) || u16str(domain).
  template <class Bytes>
  KG_INLINE void PutHeader(Bytes& bytes, Word number, Word domain) const {
    bytes.template Put<0>(id_);
    bytes.template PutInteger<16, 4>(number);
    bytes.template PutInteger<20, 2>(domain);
  }

  template <class IndexOfLane>
  KG_INLINE Word NodeNumber(uint32_t level, const IndexOfLane& index) const {
    return Gather<Lanes>(
        [&](int lane) { return (uint32_t{1} << (height_[lane] - level)) + index(lane); });
  }

  Id id_;
  Value seed_;
  uint32_t height_[Lanes::kLanes] = {};
};

}  // namespace keygrove
