// Hashes a header and then any number of equal-sized pieces, as they arrive, in every lane.
#pragma once

#include <cstdint>

#include "kernels/hash/inline.h"
#include "kernels/hash/lane_bytes.h"
#include "kernels/hash/message.h"

namespace keygrove {

template <class Hash, int kHeaderSize, int kPieceSize>
class StreamHash {
 public:
  KG_INLINE explicit StreamHash(const LaneBytes<Hash, kHeaderSize>& header) {
    window_.template Put<0>(header);
  }

  // After a first block, which gave `state`.
  KG_INLINE StreamHash(const typename Hash::State& state,
                       const LaneBytes<Hash, kHeaderSize>& header)
      : state_(state), size_(kBlockBytes + kHeaderSize) {
    window_.template Put<0>(header);
  }

  KG_INLINE void Append(const LaneBytes<Hash, kPieceSize>& piece) {
    PutAtEnd(piece);
    const bool block_is_full = size_ % kBlockBytes + kPieceSize >= kBlockBytes;
    size_ += kPieceSize;
    if (block_is_full) CompressBlock();
  }

  template <int kDigestSize>
  KG_INLINE LaneBytes<Hash, kDigestSize> Finish() {
    PutAtEnd(LaneBytes<Hash, 1>::FromInteger(Hash::Lanes::Splat(Hash::kPaddingByte)));
    if (size_ % kBlockBytes + kPaddingOverhead<Hash> > kBlockBytes) CompressBlock();
    window_.words[kBlockWords - 1] = window_.words[kBlockWords - 1] | Hash::Trailer(size_);
    CompressBlock();
    return LaneBytes<Hash, kDigestSize>::FromDigest(state_);
  }

 private:
  static constexpr int kBlockBytes = Hash::kBlockBytes;
  static constexpr int kBlockWords = Block<Hash>::kWords;
  using Window = LaneBytes<Hash, kBlockBytes + kPieceSize>;

  // A piece can start at only a few offsets in a block. Choosing among them, instead of indexing
  // by the offset, lets a GPU keep the window in registers.
  template <int kOffset = kHeaderSize, class Piece>
  KG_INLINE void PutAtEnd(const Piece& piece) {
    constexpr int kNext = (kOffset + kPieceSize) % kBlockBytes;
    if (size_ % kBlockBytes == kOffset) {
      window_.template Put<kOffset>(piece);
    } else if constexpr (kNext != kHeaderSize) {
      PutAtEnd<kNext>(piece);
    }
  }

  KG_INLINE void CompressBlock() {
    Block<Hash> block;
    Window rest;
    KG_UNROLL
    for (int i = 0; i < kBlockWords; ++i) block.words[i] = window_.words[i];
    KG_UNROLL
    for (int i = kBlockWords; i < Window::kWords; ++i) {
      rest.words[i - kBlockWords] = window_.words[i];
    }
    window_ = rest;
    state_ = CompressShared<Hash>(state_, block);
  }

  typename Hash::State state_ = Hash::Initial();
  Window window_;
  uint32_t size_ = kHeaderSize;
};

}  // namespace keygrove
