#include "bench/cards/stand_in_card.h"

#include <openssl/types.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <vector>

#include "bench/cards/host_part.h"
#include "engine/devices/known_answers.h"
#include "engine/devices/self_test.h"

namespace {

constexpr uint8_t kSeedByte = 7;
std::atomic<size_t> fixed_seed_size = 0;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's --wrap
// chooses these names. The seeds are still drawn, since that is part of the host's work.
extern "C" int __real_RAND_priv_bytes_ex(OSSL_LIB_CTX*, uint8_t*, size_t, unsigned);
extern "C" int __wrap_RAND_priv_bytes_ex(OSSL_LIB_CTX* library, uint8_t* bytes, size_t size,
                                         unsigned strength) {
  const int result = __real_RAND_priv_bytes_ex(library, bytes, size, strength);
  if (fixed_seed_size > 0 && size % fixed_seed_size == 0) std::fill_n(bytes, size, kSeedByte);
  return result;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace keygrove {

class StandInCard::Trees {
 public:
  explicit Trees(const TreeParams& params)
      : tree_(TreeRulesFor(params).TreeFromSeeds(
            params, SecretBytes(Bytes(TreeRulesFor(params).SeedSize(params), kSeedByte)))),
        known_(PlainSubtree(SelfTestTree(params.leaf), KnownNode(params.leaf))) {
    constexpr int kTallestKept = 10;
    if (params.height <= kTallestKept) PlainSubtree(tree_, RootOf(params), &kept_);
    FillTreeInput(SelfTestTree(params.leaf), self_test_);
  }

  SubtreeResult Answer(const SubtreeJob& job) const {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): both were filled from zeros.
    if (std::memcmp(job.tree, &self_test_, sizeof(self_test_)) == 0) return {known_, {known_}};
    SubtreeResult result = {{}, std::vector<Node>(job.wanted.size())};
    if (kept_.empty()) {
      result.root = Sparse(job, job.root, result);
    } else {
      result.root = kept_.at(job.root);
      std::ranges::transform(job.wanted, result.wanted.begin(),
                             [&](NodeId id) { return kept_.at(id); });
    }
    return result;
  }

 private:
  // The check needs only that a leaf leads to the root along wanted nodes. So a subtree with no
  // wanted node inside it can have any root.
  Node Sparse(const SubtreeJob& job, NodeId id, SubtreeResult& result) const {
    Node node;
    if (id.level == 0) {
      node = PlainSubtree(tree_, id);
    } else if (std::ranges::any_of(job.wanted,
                                   [&](NodeId each) { return each != id && IsWithin(each, id); })) {
      const NodeId left = {id.level - 1, 2 * id.index};
      node =
          TreeRulesFor(tree_.params)
              .Parent(tree_, id, Sparse(job, left, result), Sparse(job, SiblingOf(left), result));
    }
    const auto place = std::ranges::find(job.wanted, id);
    if (place != job.wanted.end()) result.wanted[place - job.wanted.begin()] = node;
    return node;
  }

  const TreeSpec tree_;
  const Node known_;
  TreeInput self_test_ = {};
  NodeMap kept_;  // The whole tree, if it is small.
};

namespace {

class StandInBackend final : public Backend {
 public:
  explicit StandInBackend(const StandInCard::Trees& trees) : trees_(trees) {}

  // An H100's batch. With more, the engine would hold more keys at once than that card makes it.
  absl::StatusOr<BatchShape> ShapeFor(const LeafParams& /*params*/) override {
    return BatchShape{.lanes = 67'584, .max_leaves = 67'584};
  }

  absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                     absl::Span<const SubtreeJob> jobs) override {
    std::vector<SubtreeResult> results = DoHostPart(params, jobs, OrDie(ShapeFor(params)));
    std::ranges::transform(jobs, results.begin(),
                           [&](const SubtreeJob& job) { return trees_.Answer(job); });
    return results;
  }

 private:
  const StandInCard::Trees& trees_;
};

}  // namespace

StandInCard::StandInCard(const ParameterSet& params)
    : trees_(std::make_unique<Trees>(params.top())) {
  fixed_seed_size = TreeRulesFor(params.top()).SeedSize(params.top());
}

StandInCard::~StandInCard() { fixed_seed_size = 0; }

DeviceSources StandInCard::Sources() const {
  DeviceSources sources = DeviceSources::CpuOnly();
  sources.cuda = [this] {
    std::vector<BackendOffer> offers;
    offers.push_back({"stand-in", std::make_unique<StandInBackend>(*trees_), "", /*workers=*/2});
    return offers;
  };
  return sources;
}

}  // namespace keygrove
