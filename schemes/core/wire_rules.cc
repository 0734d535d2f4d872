#include "schemes/core/wire_rules.h"

#include "base/sha256.h"

namespace keygrove {

std::string Fingerprint(ByteView public_key) { return Sha256Hex(public_key); }

SignatureIndex IndexOf(const Signature& signature) {
  SignatureIndex index;
  for (const TreeSignature& part : signature)
    index = (index << part.tree.params.height) + part.leaf;
  return index;
}

}  // namespace keygrove
