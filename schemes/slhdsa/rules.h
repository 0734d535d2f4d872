// SLH-DSA's trees and one-time keys as FIPS 205 writes them.
#pragma once

#include "schemes/core/rules.h"

namespace keygrove {

// Both are for the hypertree's layers and for FORS trees. A leaf there signs no message and no
// randomizer, so MessagePrefix and Randomizer give nothing; message.h takes their place.
const TreeRules& SlhDsaTreeRules();
const ChainRules& SlhDsaChainRules();

// Algorithm 17, steps 21 to 24: what the bottom layer signs. `model` is any FORS tree of the key,
// and `forest` any leaf of these ones.
Node ForsPublicKey(const TreeSpec& model, const LeafAddress& forest, absl::Span<const Node> roots);

}  // namespace keygrove
