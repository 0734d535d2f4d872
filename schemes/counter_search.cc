#include "schemes/counter_search.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "absl/log/check.h"
#include "base/status_macros.h"
#include "schemes/hasher.h"
#include "schemes/xmss/counter_sets.h"

namespace keygrove {
namespace {

// A third of a millisecond on the lanes: enough to pay for waking a thread.
constexpr uint64_t kCountersInShare = 1 << 14;
constexpr uint64_t kCountersInRound = kCountersInShare << 10;

// A search that is this much longer than the mean has a chance of e^-64, so it shows a fault.
constexpr double kPatience = 64;

struct Trial {
  uint32_t score = 0;  // The sum; or with a target, one if the sum is that.
  uint64_t counter = 0;
};

// The first of the best.
Trial BestBetween(const Hasher& hasher, const LeafParams& params, const UncountedHash& hash,
                  uint32_t target, uint64_t begin, uint64_t end) {
  Trial best = {0, begin};
  std::array<uint32_t, kCountersInRun> sums = {};
  for (uint64_t first = begin; first < end; first += kCountersInRun) {
    hasher.DigitSums(params, hash, first, sums);
    if (end - first < kCountersInRun) std::fill(sums.begin() + (end - first), sums.end(), 0);
    // These loops have no early exit, so that the compiler puts them in vectors.
    uint32_t finds = 0;
    if (target != 0) {
      for (const uint32_t sum : sums) finds += sum == target ? 1 : 0;
      if (finds > 0) return {1, first + (std::ranges::find(sums, target) - sums.begin())};
    } else {
      for (const uint32_t sum : sums) finds += sum > best.score ? 1 : 0;
      if (finds == 0) continue;
      const auto* largest = std::ranges::max_element(sums);
      best = {*largest, first + (largest - sums.begin())};
    }
  }
  return best;
}

// The same in shares, which `run_loop` may spread over threads.
Trial BestOfRound(const Hasher& hasher, const LeafParams& params, const UncountedHash& hash,
                  uint32_t target, uint64_t begin, uint64_t end, const LoopRunner& run_loop) {
  std::vector<Trial> results((end - begin - 1) / kCountersInShare + 1);
  std::atomic<size_t> some_find = SIZE_MAX;
  const auto search = [&](size_t share) {
    if (share > some_find) return;
    const uint64_t first = begin + share * kCountersInShare;
    results[share] =
        BestBetween(hasher, params, hash, target, first, std::min(end, first + kCountersInShare));
    if (target != 0 && results[share].score > 0) some_find = share;
  };
  if (run_loop && results.size() > 1) {
    run_loop(results.size(), search);
  } else {
    for (size_t share = 0; share < results.size(); ++share) search(share);
  }
  return std::ranges::max(results, {}, &Trial::score);
}

}  // namespace

// Only this older interface of OpenSSL shows a hash's state, from which the lanes go on.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

absl::StatusOr<UncountedHash> UncountedHash::Of(ByteView prefix, const MessageSource& message) {
  UncountedHash hash;
  const auto add = [&](ByteView piece) {
    CHECK_EQ(SHA256_Update(&hash.context_, piece.data(), piece.size()), 1);
  };
  CHECK_EQ(SHA256_Init(&hash.context_), 1);
  add(prefix);
  KG_RETURN_IF_ERROR(message(add));
  return hash;
}

Node UncountedHash::DigestWith(uint64_t counter) const {
  SHA256_CTX context = context_;
  const Bytes bytes = BigEndian(counter, sizeof(counter));
  Node digest;
  CHECK(SHA256_Update(&context, bytes.data(), bytes.size()) == 1 &&
        SHA256_Final(digest.bytes, &context) == 1);
  return digest;
}

#pragma GCC diagnostic pop

// FIPS 180-4, section 5.1.1.
CounterBlocks UncountedHash::BlocksFrom(uint64_t first) const {
  CounterBlocks blocks;
  const auto put_before = [&](int end, uint64_t number) {
    for (int i = 1; i <= 8; ++i, number >>= 8) blocks.bytes[end - i] = number & 0xff;
  };
  std::ranges::copy(context_.h, blocks.chaining);
  std::copy_n(reinterpret_cast<const uint8_t*>(context_.data), context_.num, blocks.bytes);
  const int size = static_cast<int>(context_.num + sizeof(first));
  put_before(size, first);
  blocks.last_byte = size - 1;
  blocks.bytes[size] = 0x80;
  blocks.blocks = size + 9 <= SHA256_CBLOCK ? 1 : 2;
  put_before(blocks.blocks * SHA256_CBLOCK,
             (uint64_t{context_.Nh} << 32 | context_.Nl) + 8 * sizeof(first));
  return blocks;
}

uint32_t DigitSum(const Node& digest) {
  uint32_t sum = 0;
  for (const uint8_t byte : ValueOf(digest, SHA256_DIGEST_LENGTH)) sum += byte / 16 + byte % 16;
  return sum;
}

absl::StatusOr<uint64_t> FindCounter(const Hasher& hasher, const LeafParams& params,
                                     const UncountedHash& hash, uint32_t target, uint64_t trials,
                                     const LoopRunner& run_loop) {
  if (target == 0 && trials <= 1) return 0;
  Trial best;
  uint64_t first = 0;
  uint64_t end = trials;
  if (target != 0) {
    // For a low target one share is all that it takes, and costs less than working out the mean.
    best = BestBetween(hasher, params, hash, target, 0, kCountersInShare);
    if (best.score > 0) return best.counter;
    first = kCountersInShare;
    end = first + static_cast<uint64_t>(kPatience * TrialsForSum(static_cast<int>(target)));
  }
  for (; first < end; first += kCountersInRound) {
    const Trial result = BestOfRound(hasher, params, hash, target, first,
                                     std::min(end, first + kCountersInRound), run_loop);
    if (result.score > best.score) best = result;
    if (target != 0 && best.score > 0) return best.counter;
  }
  if (target == 0) return best.counter;
  return absl::InternalError("no counter gave the target sum, so this machine is faulty");
}

}  // namespace keygrove
