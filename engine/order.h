// What a caller asks of the engine, and what it gets.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "schemes/key.h"
#include "schemes/params.h"
#include "schemes/secret.h"

namespace keygrove {

inline constexpr uint64_t kMaxKeysPerOrder = 100'000'000;

enum class Verification : uint8_t {
  kSample,  // The plain scheme recomputes a few leaves and their paths.
  kFull,    // Besides that, every tree is computed twice.
};

struct Order {
  ParameterSet params;
  uint64_t count = 1;
  std::optional<int> bds_k;
  std::optional<SecretBytes> seeds;  // Otherwise fresh for each key.
  std::string backend = "auto";
  int threads = 0;  // The most CPU threads to use; zero for all.
  Verification verification = Verification::kSample;
  absl::Time deadline = absl::InfiniteFuture();
};

absl::Status Validate(const Order& order);

inline int BdsK(const Order& order) {
  return order.bds_k.value_or(DefaultBdsK(order.params.tree.height));
}

inline uint64_t LeavesPerKey(const Order& order) { return uint64_t{1} << order.params.tree.height; }
inline double TotalLeaves(const Order& order) {
  return static_cast<double>(order.count * LeavesPerKey(order));
}

// How often each tree is computed.
inline int Passes(const Order& order) { return order.verification == Verification::kFull ? 2 : 1; }

struct GeneratedKey {
  uint64_t index = 0;  // Its place in the order.
  PrivateKey key;
  std::string backend;  // Those that computed it, joined by "+".
};

struct Progress {
  absl::Status status;  // An error ends the order; keys that were ready stay available.
  uint64_t keys_total = 0;
  uint64_t keys_ready = 0;
  uint64_t keys_released = 0;
  uint64_t window = 0;  // Work pauses at this many keys past keys_released.
  double fraction_done = 0;
  absl::Duration time_left;
};

}  // namespace keygrove
