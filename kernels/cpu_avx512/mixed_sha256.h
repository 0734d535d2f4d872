// SHA-256 with its message schedule in AVX-512 vectors and its rounds on the SHA extensions.
//
// Where 512-bit operations take two passes, as on Zen 4, the two kinds of unit then work at once.
// The round instruction wants a register for each lane, so its inputs and states go through memory.
#pragma once

#include <immintrin.h>

#include <cstdint>

#include "kernels/hash/inline.h"
#include "kernels/hash/sha2.h"

namespace keygrove {

template <class LaneType>
struct MixedSha256 : Sha2<LaneType> {
  using Base = Sha2<LaneType>;
  using Word = typename Base::Word;
  using State = typename Base::State;

  template <int kKnownBytes>
  KG_INLINE static State Resume(const State& chaining, const State& begun, const Word* block) {
    // The instruction takes rounds in pairs.
    constexpr int kKnown = kKnownBytes / 4;
    constexpr int kFirstPair = (kKnown + 1) / 2;
    static_assert(kFirstPair <= 4, "the first steps must suffice for one word each");
    State state = begun;
    if constexpr (kKnown % 2 == 1) Base::Round(state, kKnown, block[kKnown]);

    Rows rows;
    const Word* s = state.words;
    Transpose({s[5], s[4], s[1], s[0]}, rows.abef);
    Transpose({s[7], s[6], s[3], s[2]}, rows.cdgh);
    Word w[16];
    KG_UNROLL
    for (int t = 0; t < 16; ++t) w[t] = block[t];
    KG_UNROLL
    for (int pair = kFirstPair; pair < 8; ++pair) StoreInputs(w, pair, rows);
    KG_UNROLL
    for (int end = 8; end <= 32; end += 8) RunPairs(end == 8 ? kFirstPair : end - 8, end, w, rows);

    asm volatile("" : "+m"(rows));
    Word feba[4];
    Word hgdc[4];
    Transpose(rows.abef, feba);
    Transpose(rows.cdgh, hgdc);
    state = {{feba[3], feba[2], hgdc[3], hgdc[2], feba[1], feba[0], hgdc[1], hgdc[0]}};
    KG_UNROLL
    for (int i = 0; i < 8; ++i) state.words[i] += chaining.words[i];
    return state;
  }

 private:
  // Enough to cover the round instruction's latency.
  static constexpr int kAtOnce = 4;

  struct Rows {
    Word abef[4];
    Word cdgh[4];
    Word inputs[32][2];  // For each pair of rounds, 64 bits a lane.
  };

  // Takes all lanes through these pairs of rounds, and in between computes the next 16 words.
  KG_INLINE static void RunPairs(int first, int end, Word* w, Rows& rows) {
    const int steps = 16 / kAtOnce * (end - first);
    int step = 0;
    KG_UNROLL
    for (int lanes = 0; lanes < 16; lanes += kAtOnce) {
      asm volatile("" : "+m"(rows));
      __m128i abef[kAtOnce];
      __m128i cdgh[kAtOnce];
      KG_UNROLL
      for (int i = 0; i < kAtOnce; ++i) {
        abef[i] = RowOf(rows.abef, lanes + i);
        cdgh[i] = RowOf(rows.cdgh, lanes + i);
      }
      KG_UNROLL
      for (int pair = first; pair < end; ++pair, ++step) {
        KG_UNROLL
        for (int i = 0; i < kAtOnce; ++i) {
          const __m128i next =
              _mm_sha256rnds2_epu32(cdgh[i], abef[i], InputOf(rows, pair, lanes + i));
          cdgh[i] = abef[i];
          abef[i] = next;
        }
        if (end < 32)
          ExtendBy(2 * end + 16 * step / steps, 2 * end + 16 * (step + 1) / steps, w, rows);
      }
      KG_UNROLL
      for (int i = 0; i < kAtOnce; ++i) {
        RowOf(rows.abef, lanes + i) = abef[i];
        RowOf(rows.cdgh, lanes + i) = cdgh[i];
      }
    }
  }

  // At most one word at a time.
  KG_INLINE static void ExtendBy(int t, int end, Word* w, Rows& rows) {
    if (t == end) return;
    Base::Extend(w, t);
    if (t % 2 == 1) StoreInputs(w, t / 2, rows);
  }

  KG_INLINE static void StoreInputs(const Word* w, int pair, Rows& rows) {
    const int t = 2 * pair;
    const auto even = __m512i(w[t % 16] + Sha2RoundConstant<uint32_t>(t));
    const auto odd = __m512i(w[(t + 1) % 16] + Sha2RoundConstant<uint32_t>(t + 1));
    rows.inputs[pair][0] = Word(_mm512_unpacklo_epi32(even, odd));
    rows.inputs[pair][1] = Word(_mm512_unpackhi_epi32(even, odd));
  }

  KG_INLINE static __m128i InputOf(const Rows& rows, int pair, int lane) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(&rows.inputs[pair][lane / 2 % 2]);
    return _mm_loadu_si64(bytes + lane / 4 * 16 + lane % 2 * 8);
  }

  KG_INLINE static __m128i& RowOf(Word* transposed, int lane) {
    return reinterpret_cast<__m128i*>(&transposed[lane % 4])[lane / 4];
  }

  // Within each quarter of the vectors.
  KG_INLINE static void Transpose(const Word (&in)[4], Word* out) {
    const __m512i low01 = _mm512_unpacklo_epi32(__m512i(in[0]), __m512i(in[1]));
    const __m512i high01 = _mm512_unpackhi_epi32(__m512i(in[0]), __m512i(in[1]));
    const __m512i low23 = _mm512_unpacklo_epi32(__m512i(in[2]), __m512i(in[3]));
    const __m512i high23 = _mm512_unpackhi_epi32(__m512i(in[2]), __m512i(in[3]));
    out[0] = Word(_mm512_unpacklo_epi64(low01, low23));
    out[1] = Word(_mm512_unpackhi_epi64(low01, low23));
    out[2] = Word(_mm512_unpacklo_epi64(high01, high23));
    out[3] = Word(_mm512_unpackhi_epi64(high01, high23));
  }
};

}  // namespace keygrove
