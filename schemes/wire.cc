#include "schemes/wire.h"

#include "schemes/plain_hash.h"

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

std::string Fingerprint(ByteView public_key) { return Sha256Hex(public_key); }

SignatureIndex IndexOf(const Signature& signature) {
  SignatureIndex index;
  for (const TreeSignature& part : signature)
    index = (index << part.tree.params.height) + part.leaf;
  return index;
}

}  // namespace keygrove
