#include "tests/support/keys.h"

#include <deque>

#include "base/cause.h"
#include "base/status_macros.h"
#include "kernels/cpu/backend.h"

namespace keygrove {

Order OrderFor(const ParameterSet& params, const std::string& backend, uint64_t count) {
  Order order;
  order.params = params;
  order.backend = backend;
  order.count = count;
  return order;
}

Order SeededOrder(const ParameterSet& params, ByteView seeds, const std::string& backend) {
  Order order = OrderFor(params, backend);
  order.seeds.emplace(seeds);
  return order;
}

absl::StatusOr<Keys> GenerateAll(Engine& engine, Order order) {
  const uint64_t count = order.count;
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Generation> generation, engine.Start(std::move(order)));
  Keys keys;
  while (keys.size() < count) {
    const absl::Status status = generation->Await(keys.size(), absl::Seconds(1)).status;
    // A copy of its own: ThreadSanitizer cannot see the prebuilt Abseil count the references to one
    // that a worker may free.
    if (!status.ok()) return Reworded(status, status.message());
    for (const auto& key : generation->TakeKeys(keys.size(), count)) keys.push_back(key);
    generation->Release(keys.size());
  }
  return keys;
}

testing::AssertionResult SameKey(const PrivateKey& a, const PrivateKey& b) {
  if (a.public_key != b.public_key) return testing::AssertionFailure() << "the roots differ";
  if (a.levels != b.levels) return testing::AssertionFailure() << "the BDS states differ";
  return testing::AssertionSuccess();
}

testing::AssertionResult MatchesSequentialRun(const PrivateKey& key) {
  const TreeParams& params = key.params.top();
  const TreeSpec tree = TreeRulesFor(params).TreeFromSeeds(params, key.seeds);
  const int k = key.levels.front().bds.k;
  NodeMap nodes;
  PrivateKey plain;
  plain.public_key = {params, 1, tree.public_seed, PlainSubtree(tree, RootOf(params), &nodes)};
  plain.levels.emplace_back().bds = {k, PickNodes(nodes, BdsLayout(params.height, k, 0)), {}};
  if (key.has_rows()) plain.levels.front().bds.row = PickRow(nodes, RowIds(params));
  return SameKey(key, plain);
}

testing::AssertionResult BatchMatchesPlain(Backend& backend, const TreeParams& params,
                                           const std::vector<uint32_t>& levels,
                                           std::mt19937& random, int keys) {
  std::deque<TreeInput> inputs;
  std::deque<TreeSpec> specs;
  std::vector<SubtreeJob> jobs;
  std::vector<NodeMap> expected;
  for (const uint32_t level : levels) {
    const uint32_t layer = random();
    const uint64_t tree = uint64_t{random()} << 32 | random();
    // The first job takes the last leaves, whose indexes have every bit set.
    const uint32_t places = LeavesUnder(RootOf(params)) >> level;
    const NodeId root = {level,
                         jobs.empty() ? places - 1 : static_cast<uint32_t>(random() % places)};
    for (int key = 0; key < keys; ++key) {
      TreeSpec& spec = specs.emplace_back(
          TreeRulesFor(params).TreeFromSeeds(params, RandomSeeds(params, random)));
      spec.layer = layer;
      spec.tree = tree;
      if (IsFors(params.leaf)) {
        spec.fors_leaf = random();
        spec.fors_tree = random() % 35;
      }
      FillTreeInput(spec, inputs.emplace_back());
      PlainSubtree(spec, root, &expected.emplace_back());
      SubtreeJob& job = jobs.emplace_back(&inputs.back(), root);
      job.spec = &spec;
      for (const auto& [id, node] : expected.back()) job.wanted.push_back(id);
      std::ranges::shuffle(job.wanted, random);
    }
  }
  const auto results = backend.Compute(params.leaf, jobs);
  if (!results.ok()) return testing::AssertionFailure() << results.status();
  for (size_t i = 0; i < jobs.size(); ++i) {
    if ((*results)[i].root != expected[i].at(jobs[i].root)) {
      return testing::AssertionFailure() << "job " << i << " has a wrong root";
    }
    for (size_t j = 0; j < jobs[i].wanted.size(); ++j) {
      const NodeId id = jobs[i].wanted[j];
      if ((*results)[i].wanted.at(j) != expected[i].at(id)) {
        return testing::AssertionFailure()
               << "job " << i << " has a wrong node (" << id.level << ", " << id.index << ")";
      }
    }
  }
  return testing::AssertionSuccess();
}

Backend* CpuBackendNamed(const std::string& name) {
  static const auto* const kOffers = new std::vector<BackendOffer>(OfferCpuBackends());
  for (const BackendOffer& offer : *kOffers) {
    if (offer.name == name && offer.backend.ok()) return offer.backend->get();
  }
  return nullptr;
}

}  // namespace keygrove
