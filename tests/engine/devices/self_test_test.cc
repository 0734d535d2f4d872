#include "engine/devices/self_test.h"

#include "tests/support/keys.h"

namespace keygrove {
namespace {

// Answers from the plain scheme. It takes job i for one about the self-test's key `keys[i]`.
class PlainBackend final : public Backend {
 public:
  absl::StatusOr<BatchShape> ShapeFor(const LeafParams& /*params*/) override {
    return BatchShape{2, 2};
  }

  absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                     absl::Span<const SubtreeJob> jobs) override {
    std::vector<SubtreeResult> results;
    for (size_t i = 0; i < jobs.size(); ++i) {
      TreeSpec tree = SelfTestTree(params, keys.at(i));
      tree.secret_seed.RevealMutable()[0] ^= seed_error;
      const Node root = PlainSubtree(tree, jobs[i].root);
      results.push_back({root, {root}});
    }
    return results;
  }

  std::vector<int> keys = {0, 1, 2, 3};
  uint8_t seed_error = 0;
};

TEST(SelfTest, HoldsThePlainSchemesAnswersAndNoOthers) {
  PlainBackend plain;
  for (const LeafParams& params : AllLeafParams()) {
    plain.seed_error = 0;
    EXPECT_OK(RunSelfTest(plain, params, 2 * kKeysAbreast, kKeysAbreast)) << Label(params);
    plain.seed_error = 1;
    EXPECT_TRUE(absl::IsDataLoss(RunSelfTest(plain, params, 2))) << Label(params);
  }
}

TEST(SelfTest, CatchesKeysAbreastThatAreMixedUp) {
  const LeafParams params = Set("XMSS-SHA2_10_256").top().leaf;
  PlainBackend plain;
  for (const std::vector<int>& keys :
       {std::vector{0, 0, 0, 0}, {1, 0, 2, 3}, {0, 1, 3, 2}, {0, 1, 2, 2}}) {
    plain.keys = keys;
    EXPECT_TRUE(absl::IsDataLoss(RunSelfTest(plain, params, 2 * kKeysAbreast, kKeysAbreast)));
  }
}

}  // namespace
}  // namespace keygrove
