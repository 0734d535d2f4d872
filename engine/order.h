// What a caller asks of the engine, and what it gets.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "base/secret.h"
#include "schemes/state/key_state.h"

namespace keygrove {

inline constexpr uint64_t kMaxKeysPerOrder = 100'000'000;
inline constexpr uint32_t kMaxSectors = 256;

enum class Verification : uint8_t {
  kSample,  // Other code recomputes a few leaves, and the plain scheme their paths.
  kFull,    // Besides that, every tree is computed twice.
};

struct Order {
  ParameterSet params;
  uint64_t count = 1;
  uint32_t sectors = 1;
  std::optional<IndexRange> range;  // In place of sectors: a key for just these indexes.
  std::optional<int> bds_k;         // For each level that is tall enough.
  // For other tools' formats: nodes to keep from each level's first tree, and whether the lower
  // levels can be left out.
  std::vector<std::vector<NodeId>> extra_nodes;
  bool top_tree_only = false;
  bool in_own_format = true;         // No other has room for the rows of node_row.h.
  std::string profile;               // Copied into each key.
  std::optional<SecretBytes> seeds;  // Otherwise fresh for each key.
  std::string backend = "auto";
  int threads = 0;  // The most CPU threads to use; zero for all.
  Verification verification = Verification::kSample;
  absl::Time deadline = absl::InfiniteFuture();
  uint64_t max_window = UINT64_MAX;  // The most keys that may be unreleased, to save memory.
};

absl::Status Validate(const Order& order);

inline bool KeepsRows(const Order& order) {
  return order.in_own_format && StateOf(order.params).CanKeepRows();
}

// For a caller who has not chosen. A sample is enough only for a key that outlives a wrong leaf,
// and whose root need not be the very one that its seeds give.
Verification DefaultVerification(const Order& order);

int BdsK(const Order& order, size_t level);

// The nodes that a key holds of a tree on `level`, in which it starts at `leaf`.
inline std::vector<NodeId> NodesHeld(const Order& order, size_t level, LeafIndex leaf) {
  return StateOf(order.params).NodesHeld(order.params, level, BdsK(order, level), leaf);
}

inline absl::Status DeadlinePassed() {
  return absl::DeadlineExceededError("the deadline passed before the keys were ready");
}

// How often each tree is computed.
inline int Passes(const Order& order) { return order.verification == Verification::kFull ? 2 : 1; }

struct GeneratedKey {
  uint64_t index = 0;  // Its place in the order.
  std::vector<PrivateKey> sectors;
  std::vector<NodeMap> extra_nodes;
  std::string backend;  // Those that computed it, joined by "+".

  const PrivateKey& key() const { return sectors.front(); }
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
