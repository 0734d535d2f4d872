// The search for a counter of WOTS-BR or WOTS+C: each lane finishes SHA-256 with another one.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"
#include "kernels/hash/message.h"

namespace keygrove {

// The message's last one or two blocks are in `bytes`, after a state of `chaining`. sums[i] gets
// the sum of the digest's four-bit digits with i in the byte `last_byte`, for each i below 256.
// That byte lies past the first kKnownBytes of its block.
template <class Hash, int kKnownBytes>
KG_INLINE void SumDigitsFor(const uint32_t* chaining, const uint8_t* bytes, int blocks,
                            int last_byte, uint32_t* sums) {
  using Lanes = typename Hash::Lanes;
  using Word = typename Lanes::Word;
  constexpr int kWordBytes = Block<Hash>::kWordBytes;
  const auto block_at = [&](int index) {
    Block<Hash> block;
    for (int i = 0; i < Block<Hash>::kWords; ++i) {
      block.words[i] =
          Lanes::Splat(Lanes::Read(bytes + index * Hash::kBlockBytes + i * kWordBytes, true));
    }
    return block;
  };
  const auto with_byte = [&](int byte) {
    uint8_t word[kWordBytes] = {};
    word[last_byte % kWordBytes] = byte;
    return Lanes::Read(word, true);
  };
  const int counted = last_byte / Hash::kBlockBytes;
  auto state = Hash::FromWords(chaining);
  if (counted == 1) state = CompressShared<Hash>(state, block_at(0));
  Block<Hash> block = block_at(counted);
  const Block<Hash> padding = block_at(1);
  const auto begun = Hash::template Begin<kKnownBytes>(state, block.words);

  Word& varying = block.words[last_byte % Hash::kBlockBytes / kWordBytes];
  varying = varying | Gather<Lanes>(with_byte);
  // Counting up flips the low bits up to the lowest that was clear.
  Word flips[8];
  for (int bit = 0; bit < 8; ++bit)
    flips[bit] = Lanes::Splat(with_byte((2 << bit) - Lanes::kLanes));
  KG_ROLLED
  for (int first = 0; first < 256; first += Lanes::kLanes) {
    if (first > 0) varying = varying ^ flips[__builtin_ctz(first)];
    auto result = Hash::template Resume<kKnownBytes>(state, begun, block.words);
    if (counted + 1 < blocks) result = CompressShared<Hash>(result, padding);
    Hash::SumDigits(result, sums + first);
  }
}

}  // namespace keygrove
