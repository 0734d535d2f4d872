// What the scheduler knows of an order's product. An item is a key, a stateless signature, or a
// subtree that a signer needs again.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/order.h"
#include "engine/schedule/layout.h"
#include "engine/schedule/tree_run.h"
#include "schemes/hasher.h"

namespace keygrove {

// A key, a signature's bytes, or some nodes of a tree.
using Product = std::variant<GeneratedKey, Bytes, NodeMap>;

// One item's trees. Thread-safe.
class WorkItem {
 public:
  virtual ~WorkItem() = default;

  // In the layout's order.
  virtual absl::Span<const TreePlan> trees() const = 0;

  // The parts of its check that need no result, so that CPU threads can do them while a card
  // computes the trees. The check does whatever is still left.
  virtual size_t early_checks() const { return 0; }
  virtual void RunEarlyCheck(size_t /*number*/) const {}
};

struct FinishedItem {
  const WorkItem* item = nullptr;
  absl::Span<const TreeRun> runs;          // One for each tree.
  const Hasher* checker = &PlainHasher();  // It has had no part in them.
};

// Thread-safe. It must outlive its items.
class Work {
 public:
  virtual ~Work() = default;

  virtual const Order& order() const = 0;
  virtual const WorkLayout& layout() const = 0;
  virtual std::string_view noun() const = 0;  // What messages call an item.

  using Items = std::vector<std::shared_ptr<const WorkItem>>;
  virtual absl::StatusOr<Items> Open(uint64_t first, size_t count) const = 0;

  // The check before release, for several of its items side by side. DataLoss means a wrong node.
  virtual std::vector<absl::StatusOr<Product>> CheckAndAssemble(
      absl::Span<const FinishedItem> items) const = 0;
};

}  // namespace keygrove
