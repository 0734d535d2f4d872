// The bytes of SLH-DSA's public keys and signatures (FIPS 205, figures 16 and 17).
#pragma once

#include "schemes/core/wire_rules.h"

namespace keygrove {

// A signature's parts are the layers, the top one first and with the randomizer, and then the FORS
// trees. Its bytes name no leaf: LocateParts finds those from the message.
const WireRules& SlhDsaWire();
const WireRules& SphincsWire();  // The same bytes.

const TreeParams& ParamsOfPart(const ParameterSet& params, size_t part);
// Where its one-time signature starts among the bytes. Its path follows that.
size_t StartOfPart(const ParameterSet& params, size_t part);

// The key's set. DataLoss if the bytes do not have the length of its signatures.
absl::StatusOr<const ParameterSet*> SetOfSignature(const PublicKey& key, ByteView bytes);

}  // namespace keygrove
