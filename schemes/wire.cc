#include "schemes/wire.h"

#include "schemes/table.h"

namespace keygrove {

const WireRules& WireFor(const TreeParams& tree) { return *RowOf(tree.leaf.scheme).wire; }

std::vector<PublicKey> ParsePublicKey(ByteView bytes) {
  std::vector<PublicKey> readings;
  for (const SchemeRow& row : SchemeTable()) {
    std::ranges::move(row.wire->ParsePublicKey(bytes), std::back_inserter(readings));
  }
  return readings;
}

std::string ParamsName(const PublicKey& key) {
  for (const SchemeRow& row : SchemeTable()) {
    if (row.scheme != key.top.leaf.scheme) continue;
    if (row.family != nullptr) return row.family->with_top(key.top).value_or(ParameterSet()).name;
    for (const ParameterSet& set : *row.sets) {
      if (set.top() != key.top) continue;
      if (set.levels.size() == key.levels || row.joined_levels > 1) return set.name;
    }
  }
  return "";
}

}  // namespace keygrove
