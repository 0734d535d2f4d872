#include "schemes/wire.h"

namespace keygrove {

std::vector<PublicKey> ParsePublicKey(ByteView bytes) {
  std::vector<PublicKey> readings = XmssWire().ParsePublicKey(bytes);
  std::ranges::move(LmsWire().ParsePublicKey(bytes), std::back_inserter(readings));
  return readings;
}

std::string ParamsName(const PublicKey& key) {
  const size_t named_levels = key.top.leaf.scheme == Scheme::kLms ? 1 : key.levels;
  for (const ParameterSet& set : AllParameterSets()) {
    if (set.top() == key.top && set.levels.size() == named_levels) return set.name;
  }
  return "";
}

}  // namespace keygrove
