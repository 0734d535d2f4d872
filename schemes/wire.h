// The bytes of public keys and signatures, whatever their scheme.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schemes/core/wire_rules.h"
#include "schemes/params.h"
#include "schemes/scheme.h"

namespace keygrove {

// Above that of XMSSMT-SHA2_60/12_512, the largest.
inline constexpr size_t kMaxSignatureSize = 128 << 10;

// Ends the program for an unknown scheme.
const WireRules& WireFor(const TreeParams& tree);
inline std::string_view SchemeName(const ParameterSet& params) {
  return WireFor(params.top()).SchemeName(params.levels.size());
}
inline std::string_view SchemeName(const PublicKey& key) {
  return WireFor(key.top).SchemeName(key.levels);
}
inline Bytes EncodePublicKey(const PublicKey& key) { return WireFor(key.top).EncodePublicKey(key); }

// Empty if the bytes are no public key. XMSS and XMSS^MT number their sets alike, so there may be
// two readings. LMS is read as HSS or bare.
std::vector<PublicKey> ParsePublicKey(ByteView bytes);

// The parameter set's name. An HSS key tells only that of its top level.
std::string ParamsName(const PublicKey& key);

}  // namespace keygrove
