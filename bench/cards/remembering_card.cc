#include "bench/cards/remembering_card.h"

#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "bench/cards/host_part.h"
#include "kernels/cpu/backend.h"
#include "kernels/cpu/hasher.h"

namespace keygrove {
namespace {

class RememberingCard final : public Backend {
 public:
  // An H100's.
  absl::StatusOr<BatchShape> ShapeFor(const LeafParams& /*params*/) override {
    return BatchShape{.lanes = 67'584, .max_leaves = 1 << 19};
  }

  absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                     absl::Span<const SubtreeJob> jobs) override {
    std::vector<SubtreeResult> results = DoHostPart(params, jobs, OrDie(ShapeFor(params)));
    const std::scoped_lock lock(mutex_);
    for (auto result = results.begin(); const SubtreeJob& job : jobs) {
      const TreeSpec& tree = *job.spec;
      const auto [answer, is_new] = answers_.try_emplace(
          {tree.params.height, params.chains, tree.layer, tree.fors_tree, job.root});
      if (is_new) answer->second = Answer(params, job);
      // A card signs only where the tree below is in the same parcel.
      const bool has_signed = !result->one_time_signature.empty();
      *result = answer->second;
      if (!has_signed) result->one_time_signature.clear();
      ++result;
    }
    return results;
  }

 private:
  SubtreeResult Answer(const LeafParams& params, const SubtreeJob& job) const {
    SubtreeResult result = OrDie(cpu_->Compute(params, {job})).front();
    if (!job.signing.has_value()) return result;
    const SubtreeJob below = {job.signing->below, RootOf(job.spec->params), {}};
    const Node root = OrDie(cpu_->Compute(params, {below})).front().root;
    result.one_time_signature =
        JoinNodes(FastHasher().SignDigest(*job.spec, job.signing->leaf, root), params.n);
    return result;
  }

  const std::unique_ptr<Backend> cpu_ = OrDie(std::move(OfferCpuBackends().front().backend));
  std::mutex mutex_;
  std::map<std::tuple<int, int, uint32_t, uint32_t, NodeId>, SubtreeResult> answers_;
};

}  // namespace

DeviceSources WithRememberingCard() {
  DeviceSources sources = DeviceSources::CpuOnly();
  sources.cuda = [] {
    std::vector<BackendOffer> offers;
    offers.push_back({"stand-in", std::make_unique<RememberingCard>(), "", /*workers=*/2});
    return offers;
  };
  return sources;
}

}  // namespace keygrove
