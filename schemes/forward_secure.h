// The life of an MSS or GMSS key, which holds no seed from which a spent leaf can be computed.
//
// In place of seeds, such a key has a list of generator states for each layer, the top one first.
// Each list follows its number of states, as two big-endian bytes, and counts its places from the
// start of the tree in use. The first state is that of the first unused leaf. The others lie where
// the traversal and the following tree go on, so that no signature has to run the generator far.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "schemes/hasher.h"
#include "schemes/key.h"

namespace keygrove {

// The first tree on `level` of the key that the `random` bytes give.
TreeSpec FirstTreeOfLayer(const ParameterSet& params, const SecretBytes& random, size_t level);

// The same tree with a state every few leaves, so that its subtrees can be computed side by side.
TreeSpec WithCheckpoints(const TreeSpec& tree);

// Takes a new key that has its random bytes as seeds, and its trees' nodes. Links the trees, and
// puts states in the place of those bytes. Errors are Internal.
absl::Status StartForwardSecureKey(const Hasher& hasher, PrivateKey& key);

// How long a new key's seeds are after that.
size_t FirstStatesSize(const PrivateKey& key);

// Whether the key's seeds are well formed, and start at its first unused leaves.
bool StatesFitIndex(const PrivateKey& key);

std::vector<TreeSpec> TreesInUse(const PrivateKey& key);

// Moves the key on to a later index, or to its end. `leaf_node` is the bottom leaf that it leaves,
// if the caller has it. An index that is too far is InvalidArgument, and leaves the key as it was.
absl::Status MoveForwardSecureKey(const Hasher& hasher, PrivateKey& key,
                                  const SignatureIndex& index,
                                  std::optional<Node> leaf_node = std::nullopt);

}  // namespace keygrove
