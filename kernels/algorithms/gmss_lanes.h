// The leaves and nodes of MSS and GMSS, one to a lane. Its `tree(lane)` holds the leaf's own seed.
// The chains' secrets come from a generator in turn, so a leaf is computed only as a whole.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"
#include "kernels/hash/lane_bytes.h"
#include "kernels/hash/message.h"
#include "schemes/core/tree.h"

namespace keygrove {

template <class HashType>
class GmssLanes {
 public:
  using Hash = HashType;
  using Lanes = typename Hash::Lanes;
  using Word = typename Lanes::Word;
  static constexpr int kN = 32;
  using Value = LaneBytes<Hash, kN>;

  static constexpr bool kHasSeedPerLeaf = true;

  static bool Computes(const LeafParams& params) {
    return params.scheme == Scheme::kGmss && params.n == kN &&
           params.derivation == Derivation::kStandard &&
           (HasWidth<2>(params) || HasWidth<3>(params) || HasWidth<4>(params) ||
            HasWidth<8>(params) || HasWidth<9>(params));
  }

  template <class TreeOfLane>
  KG_INLINE explicit GmssLanes(const TreeOfLane& tree)
      : seed_(Value::Load([&](int lane) { return tree(lane)->secret_seed; })) {}

  KG_INLINE Value Walk(Word /*leaf*/, Word /*chain*/, Value value, int from, int to) const {
    // One known byte saves no round, but gets each hash's code for chain loops.
    const Midstate<Hash, 1> start = {Hash::Initial(), Hash::Initial()};
    KG_ROLLED
    for (int step = from; step < to; ++step) {
      Message<Hash, kN> message;
      message.template Put<0>(value);
      value = message.template DigestInline<kN>(start);
    }
    return value;
  }

  // `walk(value, steps)` is Walk. The generator's hash is one step too, so one copy serves both.
  template <class Walker>
  KG_INLINE Value WholeLeaf(const LeafParams& params, const Walker& walk) const {
    auto hash = Hash::Initial();
    Value generator = seed_;
    Value value;
    Value waiting;
    KG_ROLLED
    for (int turn = 0; turn < 2 * params.chains; ++turn) {
      const bool draws = turn % 2 == 0;
      if (draws) value = generator;
      value = walk(value, draws ? 1 : (1 << params.log_w) - 1);
      if (draws) {
        generator = SumPlusOne(generator, value);
      } else if (turn % 4 == 1) {
        waiting = value;
      } else {
        Block<Hash> block;
        block.template Put<0>(waiting);
        block.template Put<kN>(value);
        hash = CompressShared<Hash>(hash, block);
      }
    }
    Block<Hash> last;
    if (params.chains % 2 == 1) {
      last.template Put<0>(waiting);
      last.template PutUniform<kN, 1>(Hash::kPaddingByte);
    } else {
      last.template PutUniform<0, 1>(Hash::kPaddingByte);
    }
    last.template PutUniform<Hash::kBlockBytes - 4, 4>(8 * kN * params.chains);
    return Value::FromDigest(CompressShared<Hash>(hash, last));
  }

  template <class IndexOfLane>
  KG_INLINE Value Parent(uint32_t /*level*/, const IndexOfLane& /*index*/, const Value& left,
                         const Value& right) const {
    Message<Hash, 2 * kN> message;
    message.template Put<0>(left);
    message.template Put<kN>(right);
    return message.template Digest<kN>(EmptyMidstate<Hash>());
  }

 private:
  template <int kLogW>
  static bool HasWidth(const LeafParams& params) {
    constexpr int kChains = GmssChainCount(kLogW);
    return params.log_w == kLogW && params.chains == kChains;
  }

  // The bytes are little-endian numbers, in words that are big-endian.
  KG_INLINE static Value SumPlusOne(Value x, const Value& y)
    requires(Value::kWordBytes == 4)
  {
    const auto swapped = [](Word word) {
      return Lanes::Choose(Lanes::Splat(0x00ff00ff), Lanes::RotateRight(word, 24),
                           Lanes::RotateRight(word, 8));
    };
    Word carry = Lanes::Splat(1);
    KG_UNROLL
    for (int i = 0; i < Value::kWords; ++i) {
      const Word a = swapped(x.words[i]);
      const Word b = swapped(y.words[i]);
      const Word sum = a + b + carry;
      carry = Lanes::Majority(a, b, ~sum) >> 31;
      x.words[i] = swapped(sum);
    }
    return x;
  }

  // Where each lane has registers of its own, the processor's carry does it.
  KG_INLINE static Value SumPlusOne(const Value& x, const Value& y)
    requires(Value::kWordBytes > 4)
  {
    uint64_t terms[2][Lanes::kLanes][kN / 8];
    x.Store([&](int lane) { return reinterpret_cast<uint8_t*>(terms[0][lane]); });
    y.Store([&](int lane) { return reinterpret_cast<uint8_t*>(terms[1][lane]); });
    KG_UNROLL
    for (int lane = 0; lane < Lanes::kLanes; ++lane) {
      __uint128_t sum = 1;
      KG_UNROLL
      for (int i = 0; i < kN / 8; ++i, sum >>= 64) {
        sum = sum + terms[0][lane][i] + terms[1][lane][i];
        terms[0][lane][i] = static_cast<uint64_t>(sum);
      }
    }
    return Value::Load([&](int lane) { return reinterpret_cast<const uint8_t*>(terms[0][lane]); });
  }

  Value seed_;
};

}  // namespace keygrove
