#include "schemes/core/wire_rules.h"

#include "base/crypto/sha256.h"

namespace keygrove {

std::optional<PublicKey> WireRules::ParsePublicKeyOf(const ParameterSet& params,
                                                     ByteView bytes) const {
  for (const PublicKey& key : ParsePublicKey(bytes)) {
    if (key.top == params.top() && key.levels == params.levels.size()) return key;
  }
  return std::nullopt;
}

std::string Fingerprint(ByteView public_key) { return Sha256Hex(public_key); }

SignatureIndex IndexOf(const Signature& signature) {
  SignatureIndex index;
  for (const TreeSignature& part : signature)
    index = (index << part.tree.params.height) + part.leaf;
  return index;
}

}  // namespace keygrove
