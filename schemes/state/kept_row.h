// The state of a stateless key: one row of its top tree, which spares each signature most of that
// tree, and for some sets a count.
#pragma once

#include "schemes/state/key_state.h"

namespace keygrove {

const KeyState& KeptRow();

// The nodes of that row.
std::vector<NodeId> KeptIds(const ParameterSet& params);

// Those and all above them, computed without a secret. Nothing unless they lead to the key's root.
std::optional<NodeMap> UpperLevels(const PrivateKey& key);

}  // namespace keygrove
