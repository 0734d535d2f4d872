#include "schemes/state/key_state.h"

#include "schemes/table.h"

namespace keygrove {

const KeyState& StateOf(const ParameterSet& params) { return *RowOf(params).state; }

absl::Status KeyState::CheckSeeds(const PrivateKey& key) const {
  const TreeParams& top = key.params.top();
  const TreeRules& rules = TreeRulesFor(top);
  if (key.seeds.size() != rules.SeedSize(top)) {
    return absl::InvalidArgumentError("wrong seed length");
  }
  if (rules.TreeFromSeeds(top, key.seeds).public_seed != key.public_key.public_seed) {
    return absl::InvalidArgumentError("its seeds are not its public key's");
  }
  return absl::OkStatus();
}

}  // namespace keygrove
