// The sets of XMSS with WOTS-BR or WOTS+C at its leaves. Both hash a counter after the message.
#pragma once

#include <vector>

#include "schemes/core/set_family.h"

namespace keygrove {

const std::vector<ParameterSet>& WotsBrSets();

// Those with the usual target sum, and the family with every other.
const std::vector<ParameterSet>& WotsCSets();
extern const SetFamily kWotsCFamily;

// The sum of a digest's digits that a WOTS+C key signs. Zero for WOTS-BR, which takes any.
constexpr int TargetSum(const TreeParams& tree) { return static_cast<int>(tree.ots_type); }

// The set that a public key's first four bytes name, of either scheme.
std::optional<ParameterSet> CounterSetWithIdentifier(uint32_t identifier);

// The mean number of counters that must be tried for one digest with this sum.
double TrialsForSum(int sum);

}  // namespace keygrove
