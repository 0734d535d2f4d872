// Gives another tool's key the tree state that Keygrove signs with.
#pragma once

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "engine/engine.h"
#include "keys/formats/foreign_key.h"

namespace keygrove {

// The key at `index`, or at the next leaf of its top tree if its lower trees are not the tool's.
// InvalidArgument unless the seeds give `foreign.public_key`, which must be set.
absl::StatusOr<PrivateKey> ComputeForeignKey(Engine& engine, const ForeignKey& foreign,
                                             const SignatureIndex& index,
                                             const std::string& backend,
                                             const std::function<absl::Status(double)>& report);

}  // namespace keygrove
