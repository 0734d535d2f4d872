// HashSLH-DSA: the hashes that may stand for a message, and RFC 9909's pairs of a set and a hash.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/core/wire_rules.h"

namespace keygrove {

struct Prehash {
  const char* name;           // As NIST's test vectors have it, and OpenSSL too.
  const char* standard_name;  // As FIPS 205 has it.
  size_t size;
  uint8_t arc;  // The last number of its object identifier.
};

// Every spelling that FindPrehash takes, in any letter case. It gives null for all else.
std::vector<std::string> PrehashNames();
const Prehash* FindPrehash(std::string_view name);

// A set of FIPS 205 with the one hash that RFC 9909 has an identifier for.
struct PrehashedSet {
  const ParameterSet* set;
  const Prehash* hash;
  std::string name;        // Such as "SLH-DSA-SHA2-128s-WITH-SHA256".
  std::string identifier;  // Dotted.
};

// By its name, by RFC 9909's, or by its dotted identifier. Null if there is none.
const PrehashedSet* FindPrehashedSet(std::string_view name);

// Null unless the tree is the top of a set of FIPS 205.
const PrehashedSet* PrehashedSetOf(const TreeParams& top);

// InvalidArgument unless the key's mode lets it sign or verify with that hash.
absl::Status CheckModeAllows(const PublicKey& key, const Prehash& hash);

// The key under its HashSLH-DSA identifier. InvalidArgument if it has none for that hash, or is
// bound to pure signatures.
absl::StatusOr<PublicKey> AsPrehashKey(PublicKey key, std::string_view prehash);

}  // namespace keygrove
