// One key's seeds and trees, and how their nodes become that key.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/key_layout.h"
#include "engine/order.h"
#include "engine/sample_check.h"
#include "engine/tree_run.h"

namespace keygrove {

class KeyPlan {
 public:
  // Draws the seeds, unless the order has them. Both arguments must outlive the plan.
  static absl::StatusOr<std::shared_ptr<const KeyPlan>> Create(const Order& order,
                                                               const KeyLayout& layout);

  // In the layout's order.
  const std::deque<TreePlan>& trees() const { return trees_; }

  // Both take a finished run of each tree. DataLoss means a wrong node.
  absl::Status Check(absl::Span<const TreeRun> runs) const;
  absl::StatusOr<GeneratedKey> Assemble(absl::Span<const TreeRun> runs) const;

 private:
  KeyPlan(const Order& order, const KeyLayout& layout, SecretBytes seeds);

  PrivateKey AssembleSector(const KeyLayout::Sector& sector, absl::Span<const TreeRun> runs) const;

  const Order& order_;
  const KeyLayout& layout_;
  SecretBytes seeds_;
  std::deque<TreePlan> trees_;
  std::vector<SampleCheck> checks_;
};

}  // namespace keygrove
