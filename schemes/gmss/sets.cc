#include "schemes/gmss/sets.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "schemes/gmss/generator.h"

namespace keygrove {
namespace {

// Bouncy Castle, whose bytes we follow, signs fewer bits than it should with widths of 5 to 7.
constexpr int kWidths[] = {2, 3, 4, 8, 9};
constexpr int kWidthCount = std::size(kWidths);
constexpr int kLowestHeight = 4;
constexpr int kHighestHeight = 20;
constexpr size_t kMostLayers = 4;

struct LayerShape {
  int height = 0;
  int width = 0;
};

std::optional<ParameterSet> SetOfLayers(const std::vector<LayerShape>& layers) {
  if (layers.empty() || layers.size() > kMostLayers) return std::nullopt;
  ParameterSet set = {layers.size() == 1 ? "MSS-SHA2_" : "GMSS-SHA2_", {}};
  uint32_t type = 0;
  for (const auto [height, width] : layers) {
    const auto number = static_cast<int>(std::ranges::find(kWidths, width) - kWidths);
    if (height < kLowestHeight || height > kHighestHeight || number == kWidthCount) {
      return std::nullopt;
    }
    type |= static_cast<uint32_t>(height * kWidthCount + number) << 8 * set.levels.size();
    absl::StrAppend(&set.name, set.levels.empty() ? "H" : ",H", height, "W", width);
    set.levels.push_back(
        {{Scheme::kGmss, HashFunction::kSha256, kGmssHashSize, width, GmssChainCount(width)},
         height});
  }
  set.levels.front().tree_type = type;
  return set;
}

LayerShape ReadLayer(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  LayerShape layer;
  if (absl::ConsumePrefix(&text, "H")) layer.height = TakeNumber(text).value_or(0);
  if (absl::ConsumePrefix(&text, "W")) layer.width = TakeNumber(text).value_or(0);
  return text.empty() ? layer : LayerShape();
}

// One layer of GMSS is MSS, so either word may start the name of any set.
std::optional<absl::StatusOr<ParameterSet>> GmssSetNamed(std::string_view name) {
  if (!absl::ConsumePrefix(&name, "MSS") && !absl::ConsumePrefix(&name, "GMSS")) {
    return std::nullopt;
  }
  std::vector<LayerShape> layers;
  if (absl::ConsumePrefix(&name, "-SHA2_")) {
    for (const std::string_view layer : absl::StrSplit(name, absl::MaxSplits(',', kMostLayers))) {
      layers.push_back(ReadLayer(layer));
    }
  }
  if (std::optional<ParameterSet> set = SetOfLayers(layers)) return *std::move(set);
  return absl::InvalidArgumentError(
      "an MSS or GMSS set is named like MSS-SHA2_H10W4 or GMSS-SHA2_H10W4,H10W8, with up to four "
      "layers, each with an H from 4 to 20 and a W of 2, 3, 4, 8 or 9");
}

std::optional<ParameterSet> GmssSetWithTop(const TreeParams& top) {
  std::vector<LayerShape> layers;
  for (uint32_t type = top.tree_type; type != 0; type >>= 8) {
    const auto code = static_cast<int>(type & 0xff);
    layers.push_back({code / kWidthCount, kWidths[code % kWidthCount]});
  }
  std::optional<ParameterSet> set = SetOfLayers(layers);
  return set.has_value() && set->top() == top ? set : std::nullopt;
}

}  // namespace

const SetFamily kGmssFamily = {&GmssSetNamed, &GmssSetWithTop};

const std::vector<ParameterSet>& GmssSets() {
  static const auto* const kSets = [] {
    auto* sets = new std::vector<ParameterSet>;
    const auto add = [&](const std::vector<LayerShape>& layers) {
      if (const auto set = SetOfLayers(layers)) sets->push_back(*set);
    };
    for (const int width : kWidths) add({{10, width}});
    add({{16, 4}});
    add({{20, 4}});
    add({{10, 4}, {10, 8}});
    add({{10, 8}, {10, 4}});
    add({{10, 9}, {10, 9}, {10, 9}, {10, 3}});
    return sets;
  }();
  return *kSets;
}

size_t GmssLayers(const TreeParams& top) { return (std::bit_width(top.tree_type | 1) + 7) / 8; }

}  // namespace keygrove
