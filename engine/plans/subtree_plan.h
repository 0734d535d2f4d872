// A part of a key's tree as the engine's work, for a signer that needs some of its nodes again.
#pragma once

#include "absl/status/statusor.h"
#include "engine/engine.h"

namespace keygrove {

// Returns the subtree's root and its wanted nodes. Internal if two computations differ.
absl::StatusOr<NodeMap> SubtreeOnEngine(Engine& engine, const SubtreeRequest& request);

}  // namespace keygrove
