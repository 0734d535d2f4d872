#include "schemes/xmss/counter_sets.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "schemes/core/rules.h"

namespace keygrove {
namespace {

constexpr int kCounterHeights[] = {10, 16, 20};
constexpr LeafParams kWotsBrLeaf = WinternitzLeaf(Scheme::kWotsBr, HashFunction::kSha256, 32, 4);
constexpr LeafParams kWotsCLeaf = {Scheme::kWotsC, HashFunction::kSha256, 32, 4, /*chains=*/64};

// These identifiers are our own, and far from any that a standard has assigned. They hold the
// target sum in their middle bytes, and the height in the last.
constexpr uint32_t kWotsBrIdentifier = 0xe1000000;
constexpr uint32_t kWotsCIdentifier = 0xe2000000;

// A sum below the mean costs both sides more than the mean does. The highest takes a core minutes
// for each signature, and twenty more would take it hours.
constexpr int kLowestSum = 480;
constexpr int kUsualSum = 640;
constexpr int kHighestSum = 700;

ParameterSet WotsCSet(int sum, int height) {
  const auto target = static_cast<uint32_t>(sum);
  return {absl::StrCat("XMSS-C", sum, "-SHA2_", height, "_256"),
          {{kWotsCLeaf, height, kWotsCIdentifier | target << 8 | height, target}}};
}

std::optional<absl::StatusOr<ParameterSet>> WotsCSetNamed(std::string_view name) {
  if (!absl::ConsumePrefix(&name, "XMSS-C")) return std::nullopt;
  const int sum = name.starts_with('-') ? kUsualSum : TakeNumber(name).value_or(-1);
  const int height = absl::ConsumePrefix(&name, "-SHA2_") ? TakeNumber(name).value_or(0) : 0;
  if (sum < 0 || name != "_256" || std::ranges::count(kCounterHeights, height) == 0) {
    return absl::InvalidArgumentError(
        "a WOTS+C set is named like XMSS-C640-SHA2_10_256, with a target sum and a height of 10, "
        "16 or 20");
  }
  if (sum >= kLowestSum && sum <= kHighestSum) return WotsCSet(sum, height);
  std::string cause = "would only slow both the signer and the verifier";
  if (sum > kWotsCLeaf.chains * LastDigit(kWotsCLeaf)) {
    cause = "is more than a digest's digits can add up to";
  } else if (sum > kHighestSum) {
    cause = absl::StrFormat("would take %.0e trials for each signature", TrialsForSum(sum));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "a target sum of ", sum, " ", cause, "; choose one from ", kLowestSum, " to ", kHighestSum));
}

std::optional<ParameterSet> WotsCSetWithTop(const TreeParams& top) {
  std::optional<ParameterSet> set = CounterSetWithIdentifier(top.tree_type);
  return set.has_value() && set->top() == top ? set : std::nullopt;
}

}  // namespace

const SetFamily kWotsCFamily = {&WotsCSetNamed, &WotsCSetWithTop};

const std::vector<ParameterSet>& WotsBrSets() {
  static const auto* const kSets = [] {
    auto* sets = new std::vector<ParameterSet>;
    for (const int height : kCounterHeights) {
      sets->push_back({absl::StrCat("XMSS-BR-SHA2_", height, "_256"),
                       {{kWotsBrLeaf, height, kWotsBrIdentifier | height}}});
    }
    return sets;
  }();
  return *kSets;
}

const std::vector<ParameterSet>& WotsCSets() {
  static const auto* const kSets = [] {
    auto* sets = new std::vector<ParameterSet>;
    for (const int height : kCounterHeights) sets->push_back(WotsCSet(kUsualSum, height));
    return sets;
  }();
  return *kSets;
}

std::optional<ParameterSet> CounterSetWithIdentifier(uint32_t identifier) {
  for (const ParameterSet& set : WotsBrSets()) {
    if (set.top().tree_type == identifier) return set;
  }
  const auto sum = static_cast<int>(identifier >> 8 & 0xffff);
  const auto height = static_cast<int>(identifier & 0xff);
  if ((identifier & 0xff000000) != kWotsCIdentifier || sum < kLowestSum || sum > kHighestSum ||
      std::ranges::count(kCounterHeights, height) == 0) {
    return std::nullopt;
  }
  return WotsCSet(sum, height);
}

// The distribution is symmetric, and its lower tail is free of rounding errors.
double TrialsForSum(int sum) {
  const std::vector<double> chances = ChancesOfSums(kWotsCLeaf.chains, LastDigit(kWotsCLeaf));
  return 1 / chances[std::min<size_t>(sum, chances.size() - 1 - sum)];
}

}  // namespace keygrove
