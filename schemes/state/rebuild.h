// Makes a traversal ready for an index from its seeds and rows: for a long move, or after a fault.
#pragma once

#include "schemes/state/key_state.h"

namespace keygrove {

// How many leaves Rebuild computes on the way to `index`, if it meets no fault.
uint64_t LeavesToRebuild(const PrivateKey& key, const SignatureIndex& index);

// Makes the key ready for `index`, which is its own or a later one within its range, and mends
// whatever keeps that signature from verifying. A tree that the key has keeps its root, and a new
// one is computed twice, so no leaf signs a second root.
//
// If the seeds do not give the subtree that the key's row commits to, the key goes on behind that
// subtree, and so may end up exhausted. For a key without rows that is an error. After any error
// the key must be read again.
absl::Status Rebuild(const SigningTools& tools, PrivateKey& key, SignatureIndex index);

}  // namespace keygrove
