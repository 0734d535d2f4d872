#include "schemes/k2sn/sets.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "schemes/core/swifft_task.h"

namespace keygrove {
namespace {

// It has no chains: `chains` counts a one-time key's components.
constexpr LeafParams kKsnLeaf = {Scheme::kK2sn, HashFunction::kSwifft, kSwifftOutputSize, 1,
                                 kKsnComponents};

bool IsK2snHeight(int height) { return height >= 4 && height <= 20; }

ParameterSet K2snSet(int height) {
  return {absl::StrCat("K2SN-MSS_H", height), {{kKsnLeaf, height}}};
}

std::optional<absl::StatusOr<ParameterSet>> K2snSetNamed(std::string_view name) {
  if (!absl::ConsumePrefix(&name, "K2SN")) return std::nullopt;
  const int height = absl::ConsumePrefix(&name, "-MSS_H") ? TakeNumber(name).value_or(0) : 0;
  if (name.empty() && IsK2snHeight(height)) return K2snSet(height);
  return absl::InvalidArgumentError(
      "a K2SN-MSS set is named like K2SN-MSS_H10, with an H from 4 to 20");
}

std::optional<ParameterSet> K2snSetWithTop(const TreeParams& top) {
  ParameterSet set = K2snSet(top.height);
  return IsK2snHeight(top.height) && set.top() == top ? std::optional(set) : std::nullopt;
}

}  // namespace

const SetFamily kK2snFamily = {&K2snSetNamed, &K2snSetWithTop};

const std::vector<ParameterSet>& K2snSets() {
  static const auto* const kSets = new std::vector{K2snSet(10), K2snSet(16), K2snSet(20)};
  return *kSets;
}

}  // namespace keygrove
