// Splitting and merging, against a sequential run.
#include "engine/schedule/tree_run.h"

#include "engine/plans/sample_check.h"
#include "tests/support/keys.h"

namespace keygrove {
namespace {

class Merging : public testing::TestWithParam<const char*> {
 protected:
  Merging() : params_{Set(GetParam()).top().leaf, kSanitized ? 5 : 7} {
    PlainSubtree(Spec(), RootOf(params_), &all_);
  }

  TreeSpec Spec() const { return TreeRulesFor(params_).TreeFromSeeds(params_, seeds_); }

  SubtreeResult Answer(const SubtreeJob& job) const {
    SubtreeResult result = {all_.at(job.root), {}};
    for (const NodeId id : job.wanted) result.wanted.push_back(all_.at(id));
    return result;
  }

  static absl::Status Check(const SampleCheck& check, const TreeSpec& tree, const NodeMap& nodes) {
    return check.Run(tree, PlainHasher().Leaves(tree, check.leaves()),
                     [&](NodeId id) -> auto& { return nodes.at(id); });
  }

  const std::vector<LeafIndex> first_leaves_ = {0};
  std::mt19937 random_{2};
  TreeParams params_;
  SecretBytes seeds_ = RandomSeeds(params_, random_);
  NodeMap all_;
};

INSTANTIATE_TEST_SUITE_P(, Merging, testing::Values("XMSS-SHA2_10_192", kSmallSet),
                         [](const auto& info) { return Identifier(info.param); });

TEST_P(Merging, AnySplitOrderOrRepeatGivesTheSequentialNodes) {
  const uint32_t leaves = LeavesUnder(RootOf(params_));
  for (int trial = 0; trial < 300; ++trial) {
    NodeMap expected = all_;
    std::erase_if(expected, [&](const auto& node) {
      return node.first != RootOf(params_) && random_() % 4 != 0;
    });
    std::vector<NodeId> wanted;
    for (const auto& [id, node] : expected) wanted.push_back(id);
    const TreePlan plan(Spec(), wanted);
    TreeRun run(plan, random_() % leaves);

    const uint32_t largest = 1 << random_() % (params_.height + 1);
    std::vector<SubtreeJob> out;
    uint64_t counted = 0;
    while (!run.done() || !out.empty()) {
      if (run.untaken_leaves() > 0 && (out.empty() || random_() % 3 != 0)) {
        out.push_back(plan.JobFor(run.Take(1 + random_() % largest)));
        if (random_() % 8 == 0) run.PutBack(out.back().root);
      } else {
        ASSERT_FALSE(out.empty());
        std::swap(out[random_() % out.size()], out.back());
        const uint64_t new_leaves = run.Absorb(out.back(), Answer(out.back()));
        run.CountAbsorbed(new_leaves);
        counted += new_leaves;
        out.pop_back();
      }
    }
    ASSERT_EQ(run.nodes().size(), expected.size());
    for (const auto& [id, node] : expected) ASSERT_EQ(run.at(id), node) << "trial " << trial;
    ASSERT_EQ(counted, leaves);
  }
}

TEST_P(Merging, TheSampleCheckNoticesAnyWrongNodeOnItsPaths) {
  const SampleCheck check = SampleCheck(params_, Must(DrawLots(1)), first_leaves_);
  EXPECT_OK(Check(check, Spec(), all_));
  std::vector<NodeId> wanted = {RootOf(params_)};
  check.AddWantedNodes(wanted);
  for (const NodeId id : wanted) {
    NodeMap wrong = all_;
    wrong[id].bytes[3] ^= 1;
    EXPECT_TRUE(absl::IsDataLoss(Check(check, Spec(), wrong)));
  }
}

TEST_P(Merging, TheSampleCheckNoticesAConsistentTreeFromOtherSecrets) {
  TreeSpec other = Spec();
  other.secret_seed.RevealMutable()[0] ^= 1;
  EXPECT_TRUE(
      absl::IsDataLoss(Check(SampleCheck(params_, Must(DrawLots(1)), first_leaves_), other, all_)));
}

}  // namespace
}  // namespace keygrove
