#include "engine/order.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "schemes/scheme.h"

namespace keygrove {
namespace {

// Keeps all files of one key together below 40 MiB.
constexpr uint64_t kMaxStateBytes = 32 << 20;

absl::Status ValidateSectors(const Order& order) {
  const ParameterSet& params = order.params;
  if (order.sectors != 1 || order.range.has_value()) {
    KG_RETURN_IF_ERROR(StateOf(params).CheckHasSectors(params));
  }
  const uint32_t most = std::min(kMaxSectors, LeavesUnder(RootOf(params.top())));
  if (order.sectors == 0 || order.sectors > most) {
    return absl::InvalidArgumentError(
        absl::StrCat(params.name, " can have 1 to ", most, " sectors, not ", order.sectors));
  }
  uint64_t nodes = 0;
  for (size_t level = 0; level < params.levels.size(); ++level) {
    const TreeParams& tree = params.levels[level];
    nodes += (1 << BdsK(order, level)) + 2 * tree.height + tree.leaf.chains;
    if (KeepsRows(order)) nodes += std::min(1 << tree.height, 2 << kRowDepth);
  }
  if (order.sectors * nodes * params.top().leaf.n > kMaxStateBytes) {
    return absl::InvalidArgumentError(
        "one key's sectors would hold over 32 MiB of tree state; use fewer, or a smaller BDS K");
  }
  if (order.range.has_value() && (order.sectors > 1 || order.range->first >= order.range->end ||
                                  order.range->end > SignatureCount(params))) {
    return absl::InvalidArgumentError("the range of indexes does not fit the key");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Validate(const Order& order) {
  KG_RETURN_IF_ERROR(CheckLeafKinds(order.params));
  if (order.count == 0 || order.count > kMaxKeysPerOrder) {
    return absl::InvalidArgumentError(
        absl::StrCat("the count is ", order.count, "; ask for 1 to ", kMaxKeysPerOrder, " keys"));
  }
  if (order.threads < 0) return absl::InvalidArgumentError("the thread count is out of range");
  if (order.top_tree_only && order.in_own_format) {
    return absl::InvalidArgumentError("a key in Keygrove's own format needs all of its levels");
  }
  if (order.seeds.has_value()) {
    const TreeRules& rules = TreeRulesFor(order.params.top());
    const size_t size = rules.SeedSize(order.params.top());
    if (order.seeds->size() != size) {
      return absl::InvalidArgumentError(absl::StrCat(order.params.name, " takes ", size,
                                                     " bytes of seeds (", rules.SeedLayout(),
                                                     "), not ", order.seeds->size()));
    }
    if (order.count != 1) {
      return absl::InvalidArgumentError(
          "given seeds make exactly one key: copies of a stateful key lead to forgeries");
    }
  }
  KG_RETURN_IF_ERROR(StateOf(order.params).CheckCanMake(order.params, order.bds_k));
  return ValidateSectors(order);
}

Verification DefaultVerification(const Order& order) {
  const bool sample_will_do = KeepsRows(order) && order.profile.empty() && !order.seeds.has_value();
  return sample_will_do ? Verification::kSample : Verification::kFull;
}

int BdsK(const Order& order, size_t level) {
  const int height = order.params.levels[level].height;
  return std::min(order.bds_k.value_or(DefaultBdsK(height)), height);
}

}  // namespace keygrove
