// Whole keys against the public key-generation vectors.
#include "tests/support/vectors.h"

#include "tests/support/keys.h"

namespace keygrove {
namespace {

// Checks all vectors of each set whose height lies in [lowest, highest].
void CheckVectors(const std::string& backend, int lowest, int highest) {
  Engine engine({});
  int checked = 0;
  for (const ParameterSet& set : AllParameterSets()) {
    if (set.tree.height < lowest || set.tree.height > highest ||
        !HasKernel(backend, set.tree.leaf)) {
      continue;
    }
    const std::vector<KeyVector> vectors = KeyVectorsFor(set.name);
    EXPECT_FALSE(vectors.empty()) << set.name;
    for (const KeyVector& vector : vectors) {
      const Keys keys = Must(GenerateAll(engine, SeededOrder(set, vector.seeds, backend)));
      EXPECT_EQ(PublicKeyOf(keys.at(0)->key), vector.public_key) << vector.source;
      ++checked;
    }
  }
  EXPECT_GT(checked, 0);
  testing::Test::RecordProperty("vectors", checked);
}

class OnEachCpuBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_VECTORS();
    if (CpuBackendNamed(GetParam()) == nullptr)
      GTEST_SKIP() << "this CPU cannot run " << GetParam();
  }
};

INSTANTIATE_TEST_SUITE_P(, OnEachCpuBackend, testing::ValuesIn(kCpuBackends),
                         [](const auto& info) { return Identifier(info.param); });

TEST_P(OnEachCpuBackend, AllVectorsUpToHeight10Match) { CheckVectors(GetParam(), 5, 10); }

TEST_P(OnEachCpuBackend, AVectorOfHeight15Matches) {
  const ParameterSet set = Set("LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W4");
  const KeyVector vector = KeyVectorsFor(set.name).at(0);
  Engine engine({});
  const Keys keys = Must(GenerateAll(engine, SeededOrder(set, vector.seeds, GetParam())));
  EXPECT_EQ(PublicKeyOf(keys.at(0)->key), vector.public_key);
}

TEST(FullVectors, AllUpToHeight20MatchOnTheFastestBackend) {
  SKIP_WITHOUT_VECTORS();
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  CheckVectors("auto", 11, 20);
}

}  // namespace
}  // namespace keygrove
