// A key pair in memory, and the RFCs' raw public keys.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "schemes/bds.h"
#include "schemes/params.h"
#include "schemes/secret.h"

namespace keygrove {

struct PrivateKey {
  ParameterSet params;
  SecretBytes seeds;  // As SchemeRules::SeedLayout describes them.
  Node root;
  BdsState bds;
  uint64_t next_index = 0;
};

inline uint64_t SignatureCount(const ParameterSet& params) {
  return uint64_t{1} << params.tree.height;
}

Bytes PublicKeyOf(const PrivateKey& key);

absl::StatusOr<ParameterSet> ParamsOfPublicKey(ByteView public_key);

}  // namespace keygrove
