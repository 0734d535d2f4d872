// Which digests may go with a signature. The schemes hash the message themselves, so a digest has
// a meaning only in CMS, where the signed attributes hold one of the content, and as a pre-hash.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "client/provider/key.h"

namespace keygrove::provider {

// The one for CMS with that key. Null if the host could not sign with it.
const char* DefaultDigestOf(const Key& key);

// Why the key must not sign the message, or empty if it may. `named` is the digest that the host
// has named, if any.
std::string DigestFaultInSigning(const Key& key, const std::string& named,
                                 std::span<const uint8_t> message);

// The same for verifying, which also takes other signers' choices of a digest that is not broken.
std::string DigestFaultInVerifying(const Key& key, const std::string& named,
                                   std::span<const uint8_t> message);

}  // namespace keygrove::provider
