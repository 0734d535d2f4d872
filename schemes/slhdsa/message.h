// How a framed message chooses the leaves that sign it: PRF_msg and H_msg of FIPS 205.
#pragma once

#include "absl/status/statusor.h"
#include "base/secret.h"
#include "schemes/core/message.h"
#include "schemes/core/wire_rules.h"

namespace keygrove {

// All that a signature depends on besides the key.
struct MessageDigest {
  Node randomizer;  // R.
  Node digest;      // H_msg's output, which has up to 49 bytes.
};

// Algorithm 19, steps 3 to 5. `addrnd` has n bytes: fresh ones, or PK.seed for a deterministic
// signature. A long message is read twice, and refused if it changes in between.
absl::StatusOr<MessageDigest> DigestToSign(const ParameterSet& params, const SecretBytes& seeds,
                                           const PublicKey& key, ByteView addrnd,
                                           const MessageSource& framed);

// Algorithm 20, step 8.
absl::StatusOr<MessageDigest> DigestToVerify(const ParameterSet& params, const PublicKey& key,
                                             const Node& randomizer, const MessageSource& framed);

// Algorithm 19, steps 6 to 13: the leaf of each part of the signature, in the order of wire.h.
std::vector<LeafAddress> LocateParts(const ParameterSet& params, const MessageDigest& message);

}  // namespace keygrove
