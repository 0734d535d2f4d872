// A card's memory, which knows its bounds and which of its bytes have ever been written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace keygrove::simulated {

// One allocation, a block's shared memory, or a thread's stack.
class Region {
 public:
  explicit Region(size_t size);

  size_t size() const { return size_; }

  absl::Status Read(uint64_t offset, absl::Span<uint8_t> out) const;
  absl::Status Write(uint64_t offset, absl::Span<const uint8_t> bytes);

 private:
  // From calloc, so that the untouched part of a large buffer costs nothing.
  using Zeroed = std::unique_ptr<uint8_t[], decltype(&std::free)>;

  bool Holds(uint64_t offset, size_t size) const { return size <= size_ && offset <= size_ - size; }

  size_t size_;
  Zeroed bytes_;
  Zeroed written_;  // One for each byte that has been written.
};

// The global memory of one card. No address is used twice or on two cards, and the host can
// dereference none of them.
class DeviceMemory {
 public:
  explicit DeviceMemory(int card);

  // The card that would have given out this address; negative for an address of the host's.
  static int CardOf(uint64_t address);

  uint64_t Allocate(size_t size);
  // False unless an allocation starts there.
  bool Free(uint64_t address);
  size_t allocations() const { return regions_.size(); }

  // Whether the range lies within one allocation.
  bool Holds(uint64_t address, size_t size) const;
  absl::Status Read(uint64_t address, absl::Span<uint8_t> out) const;
  absl::Status Write(uint64_t address, absl::Span<const uint8_t> bytes);

 private:
  // By address, highest first, so that lower_bound finds the one that may hold an address.
  std::map<uint64_t, Region, std::greater<>> regions_;
  uint64_t next_address_;
};

}  // namespace keygrove::simulated
