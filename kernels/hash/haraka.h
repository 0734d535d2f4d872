// Haraka v2 with the round constants of a SPHINCS+ key, one hash in each 128 bits of a vector.
//
// `Aes` supplies a Vector of 32-bit words, and Round, UnpackLow, UnpackHigh and UpperHalves, which
// work on each 128 bits alone. kVectors of them run interleaved, to cover the latency of a round.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"

namespace keygrove {

// Sixteen bytes in every lane.
template <class Aes>
struct AesBlocks {
  using Vector = typename Aes::Vector;
  static constexpr int kBytes = 16;
  static constexpr int kLanes = Aes::kVectors * sizeof(Vector) / kBytes;

  Vector vectors[Aes::kVectors] = {};

  template <class Source>
  KG_INLINE static AesBlocks Load(const Source& source) {
    AesBlocks result;
    result.LoadLanes(0, kLanes, source);
    return result;
  }

  template <class Source>
  KG_INLINE void LoadLanes(int begin, int end, const Source& source) {
    for (int lane = begin; lane < end; ++lane) {
      __builtin_memcpy(reinterpret_cast<uint8_t*>(vectors) + lane * kBytes, source(lane), kBytes);
    }
  }

  template <class Target>
  KG_INLINE void Store(const Target& target) const {
    StoreLanes(0, kLanes, target);
  }

  template <class Target>
  KG_INLINE void StoreLanes(int begin, int end, const Target& target) const {
    for (int lane = begin; lane < end; ++lane) {
      __builtin_memcpy(target(lane), reinterpret_cast<const uint8_t*>(vectors) + lane * kBytes,
                       kBytes);
    }
  }

  // `word(lane, i)` gives each lane's four words, as the processor stores them.
  template <class WordOfLane>
  KG_INLINE static AesBlocks Of(const WordOfLane& word) {
    constexpr int kWords = sizeof(Vector) / 4;
    AesBlocks result;
    KG_UNROLL
    for (int at = 0; at < 4 * kLanes; ++at) {
      result.vectors[at / kWords][at % kWords] = word(at / 4, at % 4);
    }
    return result;
  }

  KG_INLINE friend AesBlocks operator^(AesBlocks x, const AesBlocks& y) {
    KG_UNROLL
    for (int i = 0; i < Aes::kVectors; ++i) x.vectors[i] ^= y.vectors[i];
    return x;
  }
};

template <class Aes>
class LaneHaraka {
 public:
  using Blocks = AesBlocks<Aes>;
  static constexpr int kConstants = 40;

  struct State {
    Blocks blocks[4];
  };

  // A key's constants are the sponge's output for PK.seed, under the `standard` ones.
  KG_INLINE LaneHaraka(const Blocks& public_seed, const uint64_t (&standard)[kConstants][2]) {
    KG_ROLLED
    for (int i = 0; i < kConstants; ++i) {
      constants_[i] = Blocks::Load([&](int) { return standard[i]; });
    }
    State sponge = {{public_seed}};
    Pad(sponge, 1);
    Blocks derived[kConstants];
    KG_ROLLED
    for (int i = 0; i < kConstants; i += 2) {
      PermuteShared(sponge);
      derived[i] = sponge.blocks[0];
      derived[i + 1] = sponge.blocks[1];
    }
    __builtin_memcpy(constants_, derived, sizeof(constants_));
  }

  // The first sixteen bytes of Haraka512, for an input whose last block is zero.
  KG_INLINE Blocks Short(const Blocks& first, const Blocks& second, const Blocks& third) const {
    State state = {{first, second, third}};
    Permute(state);
    const Blocks low = state.blocks[0] ^ first;
    const Blocks high = state.blocks[1] ^ second;
    Blocks result;
    KG_UNROLL
    for (int i = 0; i < Aes::kVectors; ++i) {
      result.vectors[i] = Aes::UpperHalves(low.vectors[i], high.vectors[i]);
    }
    return result;
  }

  // The sponge takes two blocks at a time. `count` is how many it has taken before.
  KG_INLINE void Absorb(State& sponge, int count, const Blocks& block) const {
    sponge.blocks[count % 2] = sponge.blocks[count % 2] ^ block;
    if (count % 2 == 1) PermuteShared(sponge);
  }

  KG_INLINE Blocks Squeeze(State& sponge, int count) const {
    Pad(sponge, count);
    PermuteShared(sponge);
    return sponge.blocks[0];
  }

 private:
  using Vector = typename Aes::Vector;

  // SHAKE's padding.
  KG_INLINE static void Pad(State& sponge, int count) {
    Blocks& next = sponge.blocks[count % 2];
    next = next ^ Blocks::Of([](int, int i) { return i == 0 ? 0x1fU : 0; });
    sponge.blocks[1] =
        sponge.blocks[1] ^ Blocks::Of([](int, int i) { return i == 3 ? 1U << 31 : 0; });
  }

  KG_OUT_OF_LINE void PermuteShared(State& __restrict state) const { Permute(state); }

  KG_INLINE void Permute(State& state) const {
    KG_UNROLL
    for (int first = 0; first < kConstants; first += 8) {
      KG_UNROLL
      for (int v = 0; v < Aes::kVectors; ++v) {
        Vector s[4];
        KG_UNROLL
        for (int i = 0; i < 8; ++i) {
          s[i % 4] = Aes::Round(i < 4 ? state.blocks[i].vectors[v] : s[i % 4],
                                constants_[first + i].vectors[v]);
        }
        const Vector low01 = Aes::UnpackLow(s[0], s[1]);
        const Vector high01 = Aes::UnpackHigh(s[0], s[1]);
        const Vector low23 = Aes::UnpackLow(s[2], s[3]);
        const Vector high23 = Aes::UnpackHigh(s[2], s[3]);
        state.blocks[0].vectors[v] = Aes::UnpackHigh(high01, high23);
        state.blocks[1].vectors[v] = Aes::UnpackLow(low23, low01);
        state.blocks[2].vectors[v] = Aes::UnpackHigh(low23, low01);
        state.blocks[3].vectors[v] = Aes::UnpackLow(high01, high23);
      }
    }
  }

  Blocks constants_[kConstants];
};

}  // namespace keygrove
