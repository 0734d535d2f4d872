#include "signing/engine_tools.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/status_macros.h"
#include "engine/plans/signature_plan.h"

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

absl::StatusOr<PrivateKey> EngineTools::GenerateAgain(const PrivateKey& key,
                                                      const SignatureIndex& index) const {
  Order order;
  order.params = key.params;
  order.seeds.emplace(key.seeds.Reveal());
  order.range = {index, key.range.end};
  // The largest K is the one that was asked for, unless every level has its default.
  for (size_t level = 0; level < key.levels.size(); ++level) {
    if (key.levels[level].bds.k != BdsK(order, level)) {
      order.bds_k = std::max(order.bds_k.value_or(0), key.levels[level].bds.k);
    }
  }
  std::optional<Engine> own;
  KG_ASSIGN_OR_RETURN(Engine* const engine, EngineFor(0, own));
  return MakeOneKey(*engine, std::move(order));
}

absl::StatusOr<std::vector<Bytes>> EngineTools::SignDigests(const PrivateKey& key,
                                                            std::vector<MessageDigest> digests,
                                                            const SigningOptions& options) const {
  std::optional<Engine> own;
  KG_ASSIGN_OR_RETURN(Engine* const engine, EngineFor(options.threads, own));
  return SignOnEngine(*engine, key, std::move(digests),
                      {options.backend, options.threads,
                       options.computes_twice ? Verification::kFull : Verification::kSample});
}

absl::StatusOr<Engine*> EngineTools::EngineFor(int most_threads, std::optional<Engine>& own) const {
  if (computing_.engine != nullptr) return computing_.engine;
  KG_ASSIGN_OR_RETURN(const int threads, StartableThreads(most_threads));
  return &own.emplace(EngineOptions{
      .threads = threads,
      .sources = computing_.devices != nullptr ? computing_.devices() : DeviceSources::CpuOnly()});
}

}  // namespace keygrove
