#include "tests/simulated_card/interpreter/memory.h"

#include <cstring>

namespace keygrove::simulated {
namespace {

// The top byte of an address is the card's number plus one. No pointer of the host's has one.
constexpr int kCardShift = 56;

// What cudaMalloc promises, and no more.
constexpr uint64_t kAllocationAlignment = 256;

// Each allocation starts just below a multiple of this, so that sums of addresses must carry into
// their upper word.
constexpr uint64_t kAllocationSpacing = uint64_t{1} << 33;

absl::Status OutOfBounds() { return absl::OutOfRangeError("it is out of bounds"); }

}  // namespace

Region::Region(size_t size)
    : size_(size),
      bytes_(static_cast<uint8_t*>(std::calloc(size, 1)), &std::free),
      written_(static_cast<uint8_t*>(std::calloc(size, 1)), &std::free) {}

absl::Status Region::Read(uint64_t offset, absl::Span<uint8_t> out) const {
  if (!Holds(offset, out.size())) return OutOfBounds();
  if (std::memchr(written_.get() + offset, 0, out.size()) != nullptr) {
    return absl::FailedPreconditionError("nothing has written that memory");
  }
  std::memcpy(out.data(), bytes_.get() + offset, out.size());
  return absl::OkStatus();
}

absl::Status Region::Write(uint64_t offset, absl::Span<const uint8_t> bytes) {
  if (!Holds(offset, bytes.size())) return OutOfBounds();
  std::memcpy(bytes_.get() + offset, bytes.data(), bytes.size());
  std::memset(written_.get() + offset, 1, bytes.size());
  return absl::OkStatus();
}

DeviceMemory::DeviceMemory(int card)
    : next_address_((static_cast<uint64_t>(card + 1) << kCardShift) + kAllocationSpacing -
                    kAllocationAlignment) {}

int DeviceMemory::CardOf(uint64_t address) { return static_cast<int>(address >> kCardShift) - 1; }

uint64_t DeviceMemory::Allocate(size_t size) {
  const uint64_t address = next_address_;
  next_address_ += (size / kAllocationSpacing + 2) * kAllocationSpacing;
  regions_.emplace(address, size);
  return address;
}

bool DeviceMemory::Free(uint64_t address) { return regions_.erase(address) == 1; }

bool DeviceMemory::Holds(uint64_t address, size_t size) const {
  const auto found = regions_.lower_bound(address);
  return found != regions_.end() && size <= found->second.size() &&
         address - found->first <= found->second.size() - size;
}

absl::Status DeviceMemory::Read(uint64_t address, absl::Span<uint8_t> out) const {
  const auto found = regions_.lower_bound(address);
  return found == regions_.end() ? OutOfBounds() : found->second.Read(address - found->first, out);
}

absl::Status DeviceMemory::Write(uint64_t address, absl::Span<const uint8_t> bytes) {
  const auto found = regions_.lower_bound(address);
  return found == regions_.end() ? OutOfBounds()
                                 : found->second.Write(address - found->first, bytes);
}

}  // namespace keygrove::simulated
