// Two ways to keep XMSS's chain loop from outrunning a card's instruction caches. That loop holds
// three unrolled copies of SHA-2: up to 68 KiB with SHA-256, and 155 KiB with SHA-512.
#pragma once

#include <cstdint>

#include "kernels/cuda/device/thread_lanes.h"
#include "kernels/hash/inline.h"
#include "kernels/hash/sha2.h"

namespace keygrove {

// A block's warps wait for each other at each chain step, so that one fetch serves them all. They
// share no data, so the emulator needs no barrier.
template <class Hash>
struct InStep : Hash {
  KG_INLINE static void BeginStep() {
#if defined(__CUDA_ARCH__)
    __syncthreads();
#endif
  }
};

#if defined(__CUDACC__)
static __constant__ RoundConstantTable<uint32_t> round_constants_32 =
    MakeRoundConstantTable<uint32_t>();
static __constant__ RoundConstantTable<uint64_t> round_constants_64 =
    MakeRoundConstantTable<uint64_t>();
#endif

// After the first sixteen rounds it runs sixteen in a loop. That forgoes what constant words save
// in the schedule.
template <class Scalar>
struct RolledSha2 : Sha2<ThreadLanes<Scalar>> {
  using Base = Sha2<ThreadLanes<Scalar>>;
  using typename Base::State;

  template <int kKnownBytes>
  KG_INLINE static State Resume(const State& chaining, const State& begun, const Scalar* block) {
    State state = begun;
    Scalar w[16];
    KG_UNROLL
    for (int t = 0; t < 16; ++t) w[t] = block[t];
    KG_UNROLL
    for (int t = kKnownBytes / Base::kWordBytes; t < 16; ++t) Base::Round(state, t, w[t]);
    KG_ROLLED
    for (int first = 16; first < Base::kRounds; first += 16) {
      // Any sixteen rounds in which no word is constant are alike.
      KG_UNROLL
      for (int t = 32; t < 48; ++t) {
        Base::Extend(w, t);
        Base::Mix(state, t, Base::Lanes::Add(w[t % 16], RoundConstant(first + t % 16)));
      }
    }
    return Base::Sum(state, chaining);
  }

 private:
  KG_INLINE static Scalar RoundConstant(int round) {
#if defined(__CUDA_ARCH__)
    if constexpr (sizeof(Scalar) == 4)
      return round_constants_32.values[round];
    else
      return round_constants_64.values[round];
#else
    return Sha2RoundConstant<Scalar>(round);
#endif
  }
};

}  // namespace keygrove
