// Stateless signatures as the engine's work. Once a message has chosen its leaves, each layer and
// each FORS tree of its signature is an independent tree with one wanted path.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/engine.h"
#include "schemes/stateless.h"

namespace keygrove {

// As in Order.
struct SigningEffort {
  std::string backend = "cpu";
  int threads = 0;
  Verification verification = Verification::kFull;
};

// Returns a signature for each message, each of which has been verified. Internal means a fault.
absl::StatusOr<std::vector<Bytes>> SignOnEngine(Engine& engine, const PrivateKey& key,
                                                std::vector<MessageDigest> messages,
                                                const SigningEffort& effort = {});

}  // namespace keygrove
