// Walks one signature's chains so that no lane idles: each takes the longest chain that is left as
// soon as its own has ended. The lanes are therefore at different steps.
#pragma once

#include <climits>
#include <cstdint>

#include "kernels/hash/inline.h"
#include "kernels/hash/lane_bytes.h"
#include "kernels/lanes/lane_kernel.h"

namespace keygrove {

template <class Algorithm>
class PackedChains {
 public:
  static void Start(const LeafChains& chains) { Walk(chains, /*from_secrets=*/true); }
  static void Finish(const LeafChains& chains) { Walk(chains, /*from_secrets=*/false); }

 private:
  using Lanes = typename Algorithm::Lanes;
  using Scalar = typename Lanes::Scalar;
  using Value = typename Algorithm::Value;
  static constexpr int kLanes = Lanes::kLanes;
  static constexpr bool kBigEndian = Algorithm::Hash::kBigEndian;

  // Time is counted in steps.
  KG_OUT_OF_LINE bool TakeTurns(const LeafChains& chains, bool from_secrets, int now) {
    uint32_t due = 0;
    for (int lane = 0; lane < kLanes; ++lane) due |= uint32_t{ends_[lane] == now} << lane;
    for (; due != 0; due &= due - 1) {
      const int lane = __builtin_ctz(due);
      if (now > 0) {
        Store(lane, chains.values + numbers_[lane] * chains.stride);
        ++finished_;
      }
      ends_[lane] = INT_MAX;
      if (taken_ == chains.count) continue;
      const uint32_t number = chains.longest_first[taken_++];
      const int begin = from_secrets ? Algorithm::kFirstStep : chains.digits[number];
      Load(lane, from_secrets ? chains.tree->secret_seed : chains.values + number * chains.stride);
      numbers_[lane] = number;
      steps_[lane] = begin;
      ends_[lane] = now + (from_secrets ? chains.digits[number] : chains.last_digit) - begin;
    }
    return finished_ < chains.count;
  }

  KG_INLINE void Load(int lane, const uint8_t* bytes) {
    KG_UNROLL
    for (int i = 0; i < Value::kWords; ++i)
      words_[i][lane] = Lanes::Read(bytes + i * Value::kWordBytes, kBigEndian);
  }

  KG_INLINE void Store(int lane, uint8_t* bytes) const {
    KG_UNROLL
    for (int i = 0; i < Value::kWords; ++i)
      Lanes::Write(words_[i][lane], bytes + i * Value::kWordBytes, kBigEndian);
  }

  KG_WIPE_REGISTERS KG_OUT_OF_LINE static void Walk(const LeafChains& chains, bool from_secrets) {
    const Algorithm algorithm([&](int /*lane*/) { return chains.tree; });
    const auto leaf = Lanes::Splat(chains.leaf);
    const auto midstate = algorithm.MidstateOfSteps(leaf);
    PackedChains lanes;
    for (int now = 0; lanes.TakeTurns(chains, from_secrets, now); ++now) {
      Value value;
      KG_UNROLL
      for (int i = 0; i < Value::kWords; ++i) value.words[i] = Lanes::Pack(lanes.words_[i]);
      value = algorithm.Step(midstate, leaf, Lanes::Pack(lanes.numbers_),
                             Lanes::Pack(lanes.steps_) & Lanes::Splat(0xff), value);
      KG_UNROLL
      for (int i = 0; i < Value::kWords; ++i) Lanes::Unpack(value.words[i], lanes.words_[i]);
      for (Scalar& step : lanes.steps_) ++step;
    }
  }

  alignas(64) Scalar words_[Value::kWords][kLanes] = {};
  Scalar numbers_[kLanes] = {};
  Scalar steps_[kLanes] = {};
  int ends_[kLanes] = {};
  int taken_ = 0;
  int finished_ = 0;
};

}  // namespace keygrove
