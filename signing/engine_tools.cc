#include "signing/engine_tools.h"

#include <memory>

#include "base/parallel.h"
#include "engine/plans/signature_plan.h"
#include "engine/plans/subtree_plan.h"

namespace keygrove {

LoopRunner EngineTools::OnThreads(int most) const {
  return [most](size_t count, absl::FunctionRef<void(size_t)> body) {
    const auto never_fails = [&](size_t index) {
      body(index);
      return absl::OkStatus();
    };
    ParallelFor(Stage::kKernels, count, never_fails, most).IgnoreError();
  };
}

// An engine of its own starts with the first request, and serves the later ones too.
SubtreeComputer EngineTools::ForSubtrees() const {
  return [this, own = std::make_shared<std::optional<Engine>>()](
             const SubtreeRequest& request) -> absl::StatusOr<NodeMap> {
    return SubtreeOnEngine(EngineFor(0, *own), request);
  };
}

absl::StatusOr<std::vector<Bytes>> EngineTools::SignDigests(const PrivateKey& key,
                                                            std::vector<MessageDigest> digests,
                                                            const SigningOptions& options) const {
  std::optional<Engine> own;
  return SignOnEngine(EngineFor(options.threads, own), key, std::move(digests),
                      {options.backend, options.threads,
                       options.computes_twice ? Verification::kFull : Verification::kSample});
}

Engine& EngineTools::EngineFor(int most_threads, std::optional<Engine>& own) const {
  if (computing_.engine != nullptr) return *computing_.engine;
  if (own.has_value()) return *own;
  if (computing_.devices == nullptr) return own.emplace(EngineOptions::ForOneCall(most_threads));
  return own.emplace(
      EngineOptions{.threads = ThreadsUpTo(most_threads), .sources = computing_.devices()});
}

}  // namespace keygrove
