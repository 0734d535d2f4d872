// The CUDA kernels and their host side: the same tests on the emulator and on every real card.
#include "kernels/cuda/cards.h"
#include "kernels/cuda/ceiling.h"
#include "kernels/cuda/emulator.h"
#include "kernels/cuda/pipeline.h"
#include "schemes/core/plain_hash.h"
#include "tests/support/keys.h"
#include "tests/support/vectors.h"

namespace keygrove {
namespace {

// Generous, for compute-sanitizer.
constexpr std::chrono::minutes kTimeout(5);

// Pipeline::Compute picks the kernel shape by the card's size.
constexpr uint32_t kThreadPerLeaf = 1;
constexpr uint32_t kThreadPerChain = 1 << 20;

class OneShape final : public Backend {
 public:
  OneShape(CardDriver& driver, int card, uint32_t resident_threads, bool abreast = false)
      : pipeline_(Must(Pipeline::Create(Must(driver.OpenStream(card)), kTimeout))),
        shape_{resident_threads, Pipeline::kMaxLeaves, abreast, kWarpSize} {}

  absl::StatusOr<BatchShape> ShapeFor(const LeafParams& /*params*/) override { return shape_; }
  absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                     absl::Span<const SubtreeJob> jobs) override {
    return pipeline_->Compute(params, jobs, shape_);
  }

 private:
  std::unique_ptr<Pipeline> pipeline_;
  BatchShape shape_;
};

class Card : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const auto driver =
        IsReal() ? OpenCudaDriver() : std::shared_ptr<CardDriver>(Emulator::Create({}));
    const std::vector<BackendOffer> offers = OfferCards(GetParam(), driver);
    for (size_t card = 0; card < offers.size(); ++card) {
      if (offers[card].backend.ok()) cards_.push_back(static_cast<int>(card));
    }
    if (cards_.empty()) GTEST_SKIP() << offers.front().backend.status().message();
    driver_ = *driver;
  }

  static bool IsReal() { return GetParam() == "cuda"; }

  std::shared_ptr<CardDriver> driver_;
  std::vector<int> cards_;
  std::mt19937 random_{4};
};

INSTANTIATE_TEST_SUITE_P(, Card, testing::Values("cuda-emulated", "cuda"), [](const auto& info) {
  return info.param == "cuda" ? "real" : "emulated";
});

TEST_P(Card, BothShapesMatchThePlainSchemeInBatchesThatFillNoBlock) {
  for (const int card : cards_) {
    for (const uint32_t shape : {kThreadPerLeaf, kThreadPerChain}) {
      OneShape backend(*driver_, card, shape);
      for (const LeafParams& params : AllLeafParams()) {
        const TreeParams tree = {params, params.scheme == Scheme::kLms ? 25 : 20};
        EXPECT_TRUE(BatchMatchesPlain(backend, tree, {1, 0, 2, 1, 0, 0}, random_)) << Label(params);
        EXPECT_TRUE(BatchMatchesPlain(backend, tree, {0}, random_)) << Label(params);
      }
    }
  }
}

TEST_P(Card, AnyMixOfJobHeightsMatchesThePlainScheme) {
  OneShape backend(*driver_, cards_.front(), 256);
  for (int trial = 0; trial < (kSanitized ? 6 : 30); ++trial) {
    std::vector<uint32_t> levels(1 + random_() % 12);
    for (uint32_t& level : levels) level = random_() % 6;
    EXPECT_TRUE(BatchMatchesPlain(backend, Set(kMediumSet).top(), levels, random_)) << trial;
  }
}

TEST_P(Card, ABatchBeyondTheBuffersIsSplit) {
  OneShape backend(*driver_, cards_.front(), kThreadPerLeaf);
  const TreeParams params = Set(kSmallSet).top();
  const TreeSpec spec = RulesFor(params).TreeFromSeeds(params, RandomSeeds(params, random_));
  TreeInput input;
  FillTreeInput(spec, input);
  std::vector<SubtreeJob> jobs(3);
  for (uint32_t leaf = 0; leaf < jobs.size(); ++leaf) {
    jobs[leaf] = {&input, {0, leaf}, std::vector<NodeId>(Pipeline::kMaxPicks / 2 - 1, {0, leaf})};
  }
  const std::vector<SubtreeResult> results = Must(backend.Compute(params.leaf, jobs));
  for (size_t i = 0; i < jobs.size(); ++i) {
    EXPECT_EQ(results[i].wanted.back(), PlainSubtree(spec, jobs[i].root));
  }
}

TEST_P(Card, KeysAbreastMatchThePlainScheme) {
  TreeParams tree = Set("XMSS-SHA2_20_256").top();
  for (const int card : cards_) {
    OneShape backend(*driver_, card, kThreadPerLeaf, /*abreast=*/true);
    // The last key of each of the three groups goes alone. The warps fill one block and part of the
    // next.
    tree.leaf.derivation = Derivation::kStandard;
    EXPECT_TRUE(BatchMatchesPlain(backend, tree, {0, 2, 1}, random_, kWarpSize + 1));
    tree.leaf.derivation = Derivation::kLeafSeed;
    EXPECT_TRUE(BatchMatchesPlain(backend, tree, {0}, random_, kWarpSize));
  }
}

TEST_P(Card, GroupsAbreastStayWholeWhenTheBuffersAreFull) {
  OneShape backend(*driver_, cards_.front(), kThreadPerLeaf, /*abreast=*/true);
  const TreeParams params = Set("XMSS-SHA2_10_256").top();
  std::vector<TreeInput> inputs(kWarpSize);
  std::vector<TreeSpec> specs;
  for (TreeInput& input : inputs) {
    specs.push_back(RulesFor(params).TreeFromSeeds(params, RandomSeeds(params, random_)));
    FillTreeInput(specs.back(), input);
  }
  // The buffers take one and a half of the first two groups, and not all of the third.
  std::vector<SubtreeJob> jobs;
  for (uint32_t leaf = 0; leaf < 3; ++leaf) {
    const uint32_t wanted = Pipeline::kMaxPicks / (leaf < 2 ? 48 : 24);
    for (const TreeInput& input : inputs) {
      jobs.push_back({&input, {0, leaf}, std::vector<NodeId>(wanted, {0, leaf})});
    }
  }
  const std::vector<SubtreeResult> results = Must(backend.Compute(params.leaf, jobs));
  for (size_t i = 0; i < jobs.size(); ++i) {
    EXPECT_EQ(results[i].wanted.back(), PlainSubtree(specs[i % kWarpSize], jobs[i].root)) << i;
  }
}

TEST_P(Card, RootAndBdsStateMatchTheCpuForEveryKindOfLeaf) {
  Engine engine({});
  for (const LeafParams& params : AllLeafParams()) {
    const ParameterSet set = ToySet(params, IsReal() ? 15 : 5);
    const Keys card = Must(GenerateAll(engine, OrderFor(set, GetParam())));
    const Keys cpu =
        Must(GenerateAll(engine, SeededOrder(set, card[0]->key().seeds.Reveal(), "cpu")));
    EXPECT_EQ(card[0]->backend, GetParam());
    EXPECT_TRUE(SameKey(card[0]->key(), cpu[0]->key())) << Label(params);
  }
}

void CheckCardVectors(const std::string& backend, int tallest) {
  Engine engine({});
  for (const ParameterSet& set : AllParameterSets()) {
    if (set.levels.size() > 1 ||
        set.top().height != (set.top().leaf.scheme == Scheme::kLms ? 5 : 10))
      continue;
    if (set.top().height > tallest) continue;
    const KeyVector vector = KeyVectorsFor(set.name).at(0);
    const Keys keys = Must(GenerateAll(engine, SeededOrder(set, vector.seeds, backend)));
    EXPECT_EQ(PublicKeyOf(keys[0]->key()), vector.public_key) << vector.source;
  }
}

// The emulator is slow, and has run XMSS's kernels on the smaller trees above.
TEST_P(Card, AVectorOfEveryKindOfLeafMatches) {
  SKIP_WITHOUT_VECTORS();
  CheckCardVectors(GetParam(), IsReal() ? 10 : 5);
}

TEST(FullEmulator, AVectorOfEveryKindOfLeafMatches) {
  SKIP_WITHOUT_VECTORS();
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  CheckCardVectors("cuda-emulated", 10);
}

TEST_P(Card, ManyKeysShareALaunchAndSurviveFullVerification) {
  Engine engine({});
  Order order = OrderFor(Set(kSmallSet), GetParam(), IsReal() ? 20'000 : 12);
  order.verification = Verification::kFull;
  const Keys keys = Must(GenerateAll(engine, std::move(order)));
  EXPECT_TRUE(MatchesSequentialRun(keys.front()->key()));
  EXPECT_TRUE(MatchesSequentialRun(keys.back()->key()));
}

TEST_P(Card, ATallKeyMatchesTheCpu) {
  Engine engine({});
  const ParameterSet set = ToySet(Set(kSmallSet).top().leaf, IsReal() ? 20 : 9);
  const Keys card = Must(GenerateAll(engine, OrderFor(set, GetParam())));
  const Keys cpu =
      Must(GenerateAll(engine, SeededOrder(set, card[0]->key().seeds.Reveal(), "cpu")));
  EXPECT_TRUE(SameKey(card[0]->key(), cpu[0]->key()));
}

TEST_P(Card, TheExperimentalSchemesMatchToo) {
  for (const uint32_t shape : {kThreadPerLeaf, kThreadPerChain}) {
    OneShape backend(*driver_, cards_.front(), shape);
    for (const LeafParams& params : ExperimentalLeafParams()) {
      if (!HasKernel(GetParam(), params)) continue;
      EXPECT_TRUE(BatchMatchesPlain(backend, {params, 10}, {2, 0, 1}, random_)) << Label(params);
    }
  }
}

TEST_P(Card, TheCeilingKernelDoesTheHashesThatItCounts) {
  using enum HashFunction;
  for (const HashFunction hash : {kSha256, kSha512, kShake128, kShake256}) {
    const CeilingRun run = Must(RunCeiling(*driver_, cards_.front(), hash, /*steps=*/5));
    PlainHash plain(hash, 32);
    Node value;
    std::ranges::copy(BigEndian(run.threads - 1, 4), value.bytes);
    for (int step = 0; step < 5; ++step) plain.Into(value, {ValueOf(value, 32)});
    EXPECT_EQ(run.last_value, value) << NameOf(hash);
  }
}

}  // namespace
}  // namespace keygrove
