#include "schemes/bds.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace keygrove {

int DefaultBdsK(int height) { return kMinBdsK + height % 2; }

absl::Status ValidateBdsK(int k, int height) {
  const int largest = std::min(height, kMaxBdsK);
  if (k >= kMinBdsK && k <= largest) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the BDS parameter K is ", k,
                                                 ", but a tree of height ", height, " takes ",
                                                 kMinBdsK, " to ", largest));
}

BdsNodes<NodeId> InitialBdsLayout(int height, int k) {
  BdsNodes<NodeId> layout;
  for (int h = 0; h < height; ++h) {
    const auto level = static_cast<uint32_t>(h);
    layout.auth.push_back({level, 1});
    if (h < height - k) {
      layout.treehash.push_back({level, 3});
    } else {
      for (uint32_t index = 3; index < uint32_t{1} << (height - h); index += 2) {
        layout.retained.push_back({level, index});
      }
    }
  }
  return layout;
}

BdsState InitialBdsState(int height, int k, const NodeMap& nodes) {
  const auto values = [&](const std::vector<NodeId>& ids) {
    std::vector<Node> result(ids.size());
    std::ranges::transform(ids, result.begin(), [&](NodeId id) { return nodes.at(id); });
    return result;
  };
  const BdsNodes<NodeId> layout = InitialBdsLayout(height, k);
  return {k, {values(layout.auth), values(layout.treehash), values(layout.retained)}};
}

}  // namespace keygrove
