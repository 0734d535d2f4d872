// XMSS and WOTS+ as RFC 8391 and SP 800-208 write them.
#pragma once

#include "schemes/core/rules.h"

namespace keygrove {

// SP 800-208, section 5: the 192-bit sets have a short domain prefix.
constexpr int XmssDomainSize(const LeafParams& params) { return params.n == 24 ? 4 : params.n; }

// Bytes in a signature's index: sections 4.1.8 and 4.2.3.
constexpr size_t XmssIndexSize(const TreeParams& tree, size_t levels) {
  return levels == 1 ? 4 : (levels * tree.height + 7) / 8;
}

const TreeRules& XmssTreeRules();
const ChainRules& WotsPlusRules();

// Two variants with the same chains, as in Rausch, "Optimizing Hash-Based Signatures in Java".
const ChainRules& WotsBrRules();
const ChainRules& WotsCRules();

}  // namespace keygrove
