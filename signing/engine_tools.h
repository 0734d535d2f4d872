// Gives a key's state the kernels, the threads and the engine.
#pragma once

#include <optional>

#include "kernels/cpu/hasher.h"
#include "schemes/state/key_state.h"

namespace keygrove {

struct DeviceSources;
class Engine;

// Where a signer computes.
struct Computing {
  // Where a long Advance, a repair and an SLH-DSA signature compute their trees. Null means the CPU
  // alone; &DeviceSources::ThisMachine, from //engine, adds the cards.
  DeviceSources (*devices)() = nullptr;
  // Takes the place of `devices`, and must outlive the signer. Without it, each such call starts
  // the threads that it needs, and with `devices` also self-tests them again.
  Engine* engine = nullptr;
};

class EngineTools final : public SigningTools {
 public:
  explicit EngineTools(const Computing& computing) : computing_(computing) {}

  const Hasher& hasher() const override { return FastHasher(); }
  LoopRunner OnThreads(int most) const override;
  SubtreeComputer ForSubtrees() const override;
  absl::StatusOr<std::vector<Bytes>> SignDigests(const PrivateKey& key,
                                                 std::vector<MessageDigest> digests,
                                                 const SigningOptions& options) const override;

 private:
  // The caller's, or else one that it starts in `own`.
  Engine& EngineFor(int most_threads, std::optional<Engine>& own) const;

  const Computing computing_;
};

}  // namespace keygrove
