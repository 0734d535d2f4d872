// One round of AES encryption, on each platform's instructions.
#pragma once

#include <cstdint>

#if defined(__aarch64__)
#include <arm_neon.h>
#include <sys/auxv.h>
#else
#include <wmmintrin.h>
#endif

namespace keygrove {

using AesWords = uint32_t __attribute__((vector_size(16)));

// A function that calls AesRound needs KG_USES_AES, and may run only if CpuHasAes.
#if defined(__aarch64__)
#define KG_USES_AES [[gnu::target("+aes")]]

inline bool CpuHasAes() { return (getauxval(AT_HWCAP) & HWCAP_AES) != 0; }

// Arm's instruction adds its key first, where the standard's round adds it last.
KG_USES_AES inline AesWords AesRound(AesWords block, const uint8_t* key) {
  return AesWords(vaesmcq_u8(vaeseq_u8(uint8x16_t(block), uint8x16_t{})) ^ vld1q_u8(key));
}
#else
#define KG_USES_AES [[gnu::target("aes")]]

inline bool CpuHasAes() { return __builtin_cpu_supports("aes"); }

KG_USES_AES inline AesWords AesRound(AesWords block, const uint8_t* key) {
  return AesWords(
      _mm_aesenc_si128(__m128i(block), _mm_loadu_si128(reinterpret_cast<const __m128i*>(key))));
}
#endif

}  // namespace keygrove
