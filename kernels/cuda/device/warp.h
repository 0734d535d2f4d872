// What the threads of one warp share: some rows of memory, and a barrier.
#pragma once

#include <cstdint>

#include "kernels/cuda/device/launch.h"
#include "kernels/hash/inline.h"

namespace keygrove {

// Stands in for a warp's hardware on the host. emulated_warp.h has the one implementation.
class WarpModel {
 public:
  static constexpr uint32_t kRowBytes = 256;
  enum class Access : uint8_t { kRead, kWrite };

  virtual void* Row(uint32_t thread, uint32_t row, Access access) = 0;
  virtual void Sync(uint32_t thread) = 0;

 protected:
  ~WarpModel() = default;
};

// Between two calls of Sync, a row may have one writer or any number of readers. A reference to a
// row is good until the next Sync. Nothing wipes the rows, so they must hold no secret.
template <class Row, uint32_t kRows>
class Warp {
 public:
  KG_INLINE explicit Warp(GridPoint point) : point_(point) {}

  KG_INLINE uint32_t thread() const { return point_.thread % kWarpSize; }

  KG_INLINE Row& ToWrite(uint32_t row) const { return At(row, WarpModel::Access::kWrite); }
  KG_INLINE const Row& ToRead(uint32_t row) const { return At(row, WarpModel::Access::kRead); }

  // Waits for all threads of the warp, and orders their accesses to the rows.
  KG_INLINE void Sync() const {
#if defined(__CUDA_ARCH__)
    __syncwarp();
#else
    point_.warp->Sync(thread());
#endif
  }

 private:
  static_assert(sizeof(Row) == WarpModel::kRowBytes && kRows <= kWarpSize);

  KG_INLINE Row& At(uint32_t row, [[maybe_unused]] WarpModel::Access access) const {
#if defined(__CUDA_ARCH__)
    // Rows are accessed 16 bytes at a time. The gap puts neighbouring rows into different banks.
    struct alignas(16) Spaced {
      Row row;
      uint8_t gap[16];
    };
    __shared__ Spaced rows[kDeviceBlockSize / kWarpSize][kRows];
    return rows[point_.thread / kWarpSize][row].row;
#else
    if (row >= kRows) __builtin_trap();
    return *static_cast<Row*>(point_.warp->Row(thread(), row, access));
#endif
  }

  GridPoint point_;
};

}  // namespace keygrove
