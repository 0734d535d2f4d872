// The life of an MSS or GMSS key, which holds no seed from which a spent leaf can be computed.
//
// In place of seeds, such a key has a list of generator states for each layer, the top one first.
// Each list follows its number of states, as two big-endian bytes, and counts its places from the
// start of the tree in use. The first state is that of the first unused leaf. The others lie where
// the traversal and the following tree go on, so that no signature has to run the generator far.
#pragma once

#include "schemes/state/traversal.h"

namespace keygrove {

const Traversal& ForwardSecure();

// Moves the key on to a later index, or to its end. `leaf_node` is the bottom leaf that it leaves,
// if the caller has it. An index that is too far is InvalidArgument, and leaves the key as it was.
absl::Status MoveForwardSecureKey(const Hasher& hasher, PrivateKey& key,
                                  const SignatureIndex& index,
                                  std::optional<Node> leaf_node = std::nullopt);

}  // namespace keygrove
