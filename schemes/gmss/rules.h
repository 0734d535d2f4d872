// The plain rules of MSS and GMSS (Buchmann, Dahmen, Klintsevich, Okeya and Vuillaume), with the
// bytes of Bouncy Castle 1.81. A tree's secret seed is a list of states, as generator.h has it.
#pragma once

#include <vector>

#include "schemes/core/rules.h"

namespace keygrove {

const TreeRules& GmssTreeRules();
const OtsRules& GmssOtsRules();

// For each chain, how many steps the signer takes. With a width of nine they outgrow Digits.
std::vector<int> GmssDigits(const LeafParams& params, const Node& digest);

// The chains' first values. The caller must walk or wipe them.
std::vector<Node> GmssChainSecrets(const TreeSpec& tree, LeafIndex leaf);

Node GmssLeafFromChainEnds(absl::Span<const Node> ends);

}  // namespace keygrove
