// The roots of a hypertree's lower trees, as a mark remembers them. The one-time key above each
// tree has signed its root, so a copy of the key that computes the tree again must arrive at the
// same.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "schemes/key.h"

namespace keygrove {

// One word, which is empty for a key without lower trees. It stays the same while those trees do.
std::string SignedRootsOf(const PrivateKey& key);

// Internal if the key is within one of the trees that `known` names, but has another root for it.
absl::Status CheckSignedRoots(const PrivateKey& key, std::string_view known);

}  // namespace keygrove
