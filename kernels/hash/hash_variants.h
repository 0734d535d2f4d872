// Hashes one message of any length in every lane, but for four bytes that differ between lanes.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"
#include "kernels/hash/lane_bytes.h"
#include "kernels/hash/message.h"

namespace keygrove {

// Each lane's `variant` is XORed, big-endian, into the bytes from kAt on in the first block.
template <class Hash, int kDigestSize, int kAt>
KG_INLINE LaneBytes<Hash, kDigestSize> HashVariants(const uint8_t* message, uint32_t size,
                                                    typename Hash::Lanes::Word variant) {
  using Lanes = typename Hash::Lanes;
  constexpr uint32_t kBlockBytes = Hash::kBlockBytes;
  constexpr int kWords = Block<Hash>::kWords;
  const uint32_t last = (size + kPaddingOverhead<Hash> - 1) / kBlockBytes * kBlockBytes;
  auto state = Hash::Initial();
  KG_ROLLED
  for (uint32_t at = 0; at <= last; at += kBlockBytes) {
    alignas(16) uint8_t tail[kBlockBytes] = {};
    if (at <= size && size - at < kBlockBytes) {
      __builtin_memcpy(tail, message + at, size - at);
      tail[size - at] = Hash::kPaddingByte;
    }
    const uint8_t* bytes = at + kBlockBytes <= size ? message + at : tail;
    Block<Hash> block;
    KG_UNROLL
    for (int i = 0; i < kWords; ++i) {
      block.words[i] =
          Lanes::Splat(Lanes::Read(bytes + i * Block<Hash>::kWordBytes, Hash::kBigEndian));
    }
    if (at == 0) {
      Block<Hash> difference;
      difference.template PutInteger<kAt, 4>(variant);
      block = block ^ difference;
    }
    if (at == last) block.words[kWords - 1] = block.words[kWords - 1] | Hash::Trailer(size);
    state = CompressShared<Hash>(state, block);
  }
  return LaneBytes<Hash, kDigestSize>::FromDigest(state);
}

}  // namespace keygrove
