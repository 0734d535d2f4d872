// Hashes messages of a fixed length in every lane, reusing the work on a shared prefix.
//
// A hash type (Sha2, Keccak, ShaNi) supplies:
//
//   Lanes, State, kBigEndian, kBlockBytes
//   Initial(), DigestWord(state, i)
//   kPaddingByte, kTrailerBytes, Trailer(length)   the padding's first byte and its last word
//   Begin<k>(chaining, block)            whatever can be done knowing only a block's first k bytes
//   Resume<k>(chaining, begun, block)    the rest of that compression
//
// SHA-256 also supplies FromWords and SumDigits, for digit_sums.h.
//
// One that declares kNeedsShortLoops is faster if a chain loop holds as few copies of it as it can.
// One that declares BeginStep() has it called before each step of an XMSS chain.
//
// One whose lanes can share a message schedule also supplies:
//
//   Schedule, Expand(block, schedule)    all rounds' inputs, for each lane's block
//   ResumeShared<k>(chaining, begun, schedule, quarter, states)
//                                        Resume twice: with that quarter's blocks in all four
//                                        quarters, and with the next one's
//   ResumeExpanded<k>(chaining, begun, schedule)
//                                        for a GPU: Resume, with another thread's schedule
#pragma once

#include "kernels/hash/inline.h"
#include "kernels/hash/lane_bytes.h"

namespace keygrove {

template <class Hash>
using Block = LaneBytes<Hash, Hash::kBlockBytes>;

// A GPU passes values in registers, where a CPU would copy them on its stack.
#if defined(__CUDACC__)
template <class T>
using Argument = T;
#else
template <class T>
using Argument = const T&;
#endif

template <class Hash>
KG_OUT_OF_LINE typename Hash::State CompressOutOfLine(Argument<typename Hash::State> state,
                                                      Argument<Block<Hash>> block) {
  return Hash::template Resume<0>(state, state, block.words);
}

// Compresses through one shared copy of the hash, for all work outside the chain loops.
template <class Hash>
KG_INLINE typename Hash::State CompressShared(const typename Hash::State& state,
                                              const Block<Hash>& block) {
#if defined(__CUDA_ARCH__)
  // Larger arguments would travel through local memory, and leave secrets there.
  if constexpr (sizeof(state) + sizeof(block) > 192) {
    return Hash::template Resume<0>(state, state, block.words);
  } else
#endif
  {
    return CompressOutOfLine<Hash>(state, block);
  }
}

// A hash that has taken in the first kBytes of a message.
template <class Hash, int kBytes>
struct Midstate {
  typename Hash::State chaining;  // After the whole blocks.
  typename Hash::State begun;     // After the known part of the next block.
};

template <class Hash>
KG_INLINE Midstate<Hash, 0> EmptyMidstate() {
  return {Hash::Initial(), Hash::Initial()};
}

template <class Hash>
inline constexpr int kPaddingOverhead = 1 + Hash::kTrailerBytes;

template <class Hash, int kSize>
inline constexpr int kBlocksFor =
    (kSize + kPaddingOverhead<Hash> + Hash::kBlockBytes - 1) / Hash::kBlockBytes;

// kSize zero bytes to be filled by Put, and their padding.
template <class Hash, int kSize>
struct Message : LaneBytes<Hash, kBlocksFor<Hash, kSize> * Hash::kBlockBytes> {
  using State = typename Hash::State;
  static constexpr int kBlocks = kBlocksFor<Hash, kSize>;
  static constexpr int kBlockWords = Block<Hash>::kWords;

  KG_INLINE Message() {
    this->template PutUniform<kSize, 1>(Hash::kPaddingByte);
    auto& last = this->words[kBlocks * kBlockWords - 1];
    last = last | Hash::Trailer(kSize);
  }

  // Takes in the message up to byte kTo, all of which must be final.
  template <int kTo, int kFrom>
  KG_INLINE Midstate<Hash, kTo> Advance(const Midstate<Hash, kFrom>& from) const {
    constexpr int kBlock = kTo / Hash::kBlockBytes;
    const State chaining = CompressBlocks(from.chaining, kFrom / Hash::kBlockBytes, kBlock);
    return {chaining, Hash::template Begin<kTo % Hash::kBlockBytes>(
                          chaining, this->words + kBlock * kBlockWords)};
  }

  // The digest, through the shared copy of the hash.
  template <int kDigestSize, int kFrom>
  KG_INLINE LaneBytes<Hash, kDigestSize> Digest(const Midstate<Hash, kFrom>& from) const {
    return LaneBytes<Hash, kDigestSize>::FromDigest(
        CompressBlocks(from.chaining, kFrom / Hash::kBlockBytes, kBlocks));
  }

  // The digest, through a copy of the hash specialised for this one call. For chain loops.
  template <int kDigestSize, int kFrom>
  KG_INLINE LaneBytes<Hash, kDigestSize> DigestInline(const Midstate<Hash, kFrom>& from) const {
    constexpr int kBlock = kFrom / Hash::kBlockBytes;
    static_assert(kBlocks - kBlock <= 2);
    State state = Hash::template Resume<kFrom % Hash::kBlockBytes>(
        from.chaining, from.begun, this->words + kBlock * kBlockWords);
    if constexpr (kBlock + 1 < kBlocks) {
      state = Hash::template Resume<0>(state, state, this->words + (kBlock + 1) * kBlockWords);
    }
    return LaneBytes<Hash, kDigestSize>::FromDigest(state);
  }

 private:
  KG_INLINE State CompressBlocks(State state, int begin, int end) const {
    KG_UNROLL
    for (int index = begin; index < end; ++index) {
      Block<Hash> block;
      KG_UNROLL
      for (int i = 0; i < kBlockWords; ++i) block.words[i] = this->words[index * kBlockWords + i];
      state = CompressShared<Hash>(state, block);
    }
    return state;
  }
};

}  // namespace keygrove
