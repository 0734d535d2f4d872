// Shares a number of bytes among the requests whose keys wait in memory for their callers.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"

namespace keygrove {

// What one request would like to hold at once.
struct Demand {
  uint64_t keys = 1;
  uint64_t engine_bytes = 0;  // Of one key. Zero for keys that come from the store.
  uint64_t sealed_bytes = 0;  // Of one key.

  // With a message of them on its way.
  uint64_t BytesFor(uint64_t count) const;
};

// Thread-safe. It must outlive its leases.
class MemoryBudget {
 public:
  struct Share {
    uint64_t keys = 0;
    uint64_t bytes = 0;
    uint64_t extra_bytes = 0;  // Beyond the least that any request gets.
  };
  // Gives its share back when it goes.
  using Lease = std::shared_ptr<const Share>;

  explicit MemoryBudget(uint64_t limit) : limit_(limit) {}

  // Early requests get as many keys as they like and later ones fewer, and no more than fit `most`
  // bytes, but always one. A key that is larger than the whole budget is taken on only alone.
  absl::StatusOr<Lease> Take(const Demand& demand, uint64_t most = UINT64_MAX);

  // ResourceExhausted if even a small request would be refused.
  absl::Status Check();
  uint64_t held();

 private:
  absl::Status Refusal() const;

  const uint64_t limit_;
  std::mutex mutex_;
  uint64_t held_ = 0;
  uint64_t extra_ = 0;
};

}  // namespace keygrove
