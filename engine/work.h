// What the scheduler knows of an order's product. A key is one kind of item, and a stateless
// signature another.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string_view>
#include <variant>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/layout.h"
#include "engine/order.h"
#include "engine/tree_run.h"

namespace keygrove {

// A key, or a signature's bytes.
using Product = std::variant<GeneratedKey, Bytes>;

// One item's trees, and how their nodes become its product. Thread-safe.
class WorkItem {
 public:
  virtual ~WorkItem() = default;

  // In the layout's order.
  virtual const std::deque<TreePlan>& trees() const = 0;

  // Takes a finished run of each tree, and does the check before release. DataLoss means a wrong
  // node.
  virtual absl::StatusOr<Product> CheckAndAssemble(absl::Span<const TreeRun> runs) const = 0;
};

// Thread-safe. It must outlive its items.
class Work {
 public:
  virtual ~Work() = default;

  virtual const Order& order() const = 0;
  virtual const WorkLayout& layout() const = 0;
  virtual std::string_view noun() const = 0;  // What messages call an item.

  virtual absl::StatusOr<std::shared_ptr<const WorkItem>> Open(uint64_t index) const = 0;
};

}  // namespace keygrove
