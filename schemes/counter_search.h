// Finds the counter that WOTS-BR or WOTS+C hashes after a message. The message is hashed only once.
#pragma once

#include <openssl/sha.h>

#include <cstdint>
#include <functional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "schemes/core/counter_blocks.h"
#include "schemes/core/message.h"
#include "schemes/core/rules.h"

namespace keygrove {

class Hasher;

// SHA-256 that has taken in all but the counter.
class UncountedHash {
 public:
  static absl::StatusOr<UncountedHash> Of(ByteView prefix, const MessageSource& message);

  Node DigestWith(uint64_t counter) const;

  // For the run of counters from `first`, which is a multiple of kCountersInRun.
  CounterBlocks BlocksFrom(uint64_t first) const;

 private:
  UncountedHash() = default;

  SHA256_CTX context_ = {};
};

// The sum of the digest's 64 digits of four bits.
uint32_t DigitSum(const Node& digest);

// Calls `body` for each index below `count`, on any threads, and returns when all are done.
using LoopRunner = std::function<void(size_t count, absl::FunctionRef<void(size_t)> body)>;

// With a `target`, the least counter whose digest has that sum. Without one, the least of those
// below `trials` that have the largest sum. `run_loop` may be empty.
absl::StatusOr<uint64_t> FindCounter(const Hasher& hasher, const LeafParams& params,
                                     const UncountedHash& hash, uint32_t target, uint64_t trials,
                                     const LoopRunner& run_loop);

}  // namespace keygrove
