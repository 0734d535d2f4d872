// What one key needs from the kernels, and how their nodes become that key.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/order.h"
#include "engine/sample_check.h"
#include "engine/tree_run.h"

namespace keygrove {

class KeyPlan {
 public:
  // Draws the seeds, unless the order has them. `order` must outlive the plan.
  static absl::StatusOr<std::shared_ptr<const KeyPlan>> Create(const Order& order);

  const std::deque<TreePlan>& trees() const { return trees_; }

  // Both take a finished run of each tree.
  absl::Status Check(absl::Span<const TreeRun> runs) const;
  PrivateKey Assemble(absl::Span<const TreeRun> runs) const;

 private:
  KeyPlan(const Order& order, SecretBytes seeds);

  const Order& order_;
  SecretBytes seeds_;
  std::deque<TreePlan> trees_;
  std::vector<SampleCheck> checks_;
};

}  // namespace keygrove
