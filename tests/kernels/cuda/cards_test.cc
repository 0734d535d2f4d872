// The CUDA kernels and their host side: the same tests on the emulator and on every real card.
#include "kernels/cuda/cards.h"
#include "engine/plans/signature_plan.h"
#include "kernels/cuda/emulator/emulator.h"
#include "schemes/core/plain_hash.h"
#include "tests/support/keys.h"
#include "tests/support/vectors.h"

namespace keygrove {
namespace {

// Generous, for compute-sanitizer.
constexpr CardTimeouts kTimeouts = {std::chrono::minutes(5), std::chrono::minutes(6),
                                    std::chrono::minutes(5)};

// The kernels for a batch's leaves are chosen by the card's size.
constexpr uint32_t kThreadPerLeaf = 1;
constexpr uint32_t kThreadPerChain = 1 << 20;

// The same cards, but they claim another size.
class Resized final : public CardDriver {
 public:
  Resized(std::shared_ptr<CardDriver> real, uint32_t threads)
      : real_(std::move(real)), threads_(threads) {}

  int Version() override { return real_->Version(); }
  absl::StatusOr<int> CountCards() override { return real_->CountCards(); }
  absl::StatusOr<CardFacts> Describe(int card) override { return real_->Describe(card); }
  absl::StatusOr<uint32_t> ResidentThreads(int card, KernelKind kind, const LeafParams& params,
                                           uint32_t variant) override {
    return Must(real_->ResidentThreads(card, kind, params, variant)) > 0 ? threads_ : 0;
  }
  absl::StatusOr<std::unique_ptr<CardStream>> OpenStream(int card) override {
    return real_->OpenStream(card);
  }

 private:
  std::shared_ptr<CardDriver> real_;
  uint32_t threads_;
};

// An engine that fails the test if it retires a card, though the others would finish the order.
Engine StrictEngine() {
  return Engine({.fault_log = [](const Device& device, const absl::Status& reason) {
    ADD_FAILURE() << device.info().name << ": " << reason;
  }});
}

class Card : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const auto driver =
        IsReal() ? OpenCudaDriver() : std::shared_ptr<CardDriver>(Emulator::Create({}));
    const std::vector<BackendOffer> offers = OfferCards(GetParam(), driver);
    const absl::Status first = offers.front().backend.status();
    if (absl::IsNotFound(first)) GTEST_SKIP() << first.message();
    for (size_t card = 0; card < offers.size(); ++card) {
      ASSERT_OK(offers[card].backend.status()) << offers[card].name;
      cards_.push_back(static_cast<int>(card));
    }
    driver_ = *driver;
  }

  static bool IsReal() { return GetParam() == "cuda"; }

  CardBackend Sized(int card, uint32_t threads) const {
    return {std::make_shared<Resized>(driver_, threads), card, kTimeouts};
  }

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
      CardBackend backend = Sized(card, shape);
      for (const LeafParams& params : AllLeafParams()) {
        const TreeParams tree = {params, params.scheme == Scheme::kLms ? 25 : 20};
        EXPECT_TRUE(BatchMatchesPlain(backend, tree, {1, 0, 2, 1, 0, 0}, random_)) << Label(params);
        EXPECT_TRUE(BatchMatchesPlain(backend, tree, {0}, random_)) << Label(params);
      }
    }
  }
}

TEST_P(Card, BothShapesOfEveryVariantMatchThePlainScheme) {
  int tested = 0;
  for (const int card : cards_) {
    CardBackend backend = Sized(card, kThreadPerLeaf);
    for (const LeafParams& params : AllLeafParams()) {
      ASSERT_OK(backend.ShapeFor(params).status());
      for (const bool abreast : {false, true}) {
        for (uint32_t variant = 1; variant < backend.CountVariants(params, abreast); ++variant) {
          backend.UseVariant(params, abreast, variant);
          // Some of the block's warps have work, one of them only in part, and the others leave.
          const std::vector<uint32_t> levels = abreast ? std::vector{1U} : std::vector{5U, 0U};
          EXPECT_TRUE(
              BatchMatchesPlain(backend, {params, 20}, levels, random_, abreast ? kWarpSize : 1))
              << Label(params) << " " << variant;
          ++tested;
        }
      }
    }
  }
  if (!IsReal()) GTEST_SKIP() << "the variants are compiled only for the device";
  EXPECT_GT(tested, 0);
}

TEST_P(Card, AnyMixOfJobHeightsMatchesThePlainScheme) {
  CardBackend backend = Sized(cards_.front(), 256);
  for (int trial = 0; trial < (kSanitized ? 6 : 30); ++trial) {
    std::vector<uint32_t> levels(1 + random_() % 12);
    for (uint32_t& level : levels) level = random_() % 6;
    EXPECT_TRUE(BatchMatchesPlain(backend, Set(kMediumSet).top(), levels, random_)) << trial;
  }
}

// One launch climbs eight levels, and these need a second.
TEST_P(Card, JobsTallerThanABlockMatchThePlainScheme) {
  CardBackend backend = Sized(cards_.front(), kThreadPerLeaf);
  const LeafParams fors = Set("SLH-DSA-SHA2-128s").stateless->fors.leaf;
  EXPECT_TRUE(BatchMatchesPlain(backend, {fors, 12}, {9, 3, 10, 8, 0, 9, 7}, random_));
}

TEST_P(Card, EachLayerSignsTheRootBelowIt) {
  CardBackend backend = Sized(cards_.front(), kThreadPerLeaf);
  for (const LeafParams& params : AllLeafParams()) {
    if (params.scheme != Scheme::kSlhDsa || IsFors(params)) continue;
    const TreeParams tree = {params, 1};
    const SecretBytes seeds = RandomSeeds(tree, random_);
    std::array<TreeSpec, 3> specs;
    std::array<TreeInput, 3> inputs;
    for (size_t i = 0; i < specs.size(); ++i) {
      specs[i] = TreeRulesFor(tree).TreeFromSeeds(tree, seeds);
      LeafAddress{static_cast<uint32_t>(2 - i), random_()}.Move(specs[i]);
      FillTreeInput(specs[i], inputs[i]);
    }
    // The last job is only half of its tree, so the one before it has no root to sign.
    const std::vector<SubtreeResult> results =
        Must(backend.Compute(params, {{inputs.data(), {1, 0}, {}, nullptr, {{1, &inputs[1]}}},
                                      {&inputs[1], {1, 0}, {}, nullptr, {{0, &inputs[2]}}},
                                      {&inputs[2], {0, 1}, {}}}));
    const Node root = PlainSubtree(specs[1], {1, 0});
    EXPECT_EQ(results[0].one_time_signature,
              JoinNodes(PlainHasher().SignDigest(specs[0], 1, root), params.n))
        << Label(params);
    EXPECT_THAT(results[1].one_time_signature, testing::IsEmpty());
  }
}

TEST_P(Card, StatelessSignaturesEqualTheCpus) {
  Engine engine = StrictEngine();
  const Keys keys = Must(GenerateAll(engine, OrderFor(Set("SLH-DSA-SHA2-128f"), "cpu")));
  const PrivateKey& key = keys[0]->key();
  std::vector<MessageDigest> digests(IsReal() ? 1500 : 2);
  for (MessageDigest& message : digests)
    std::ranges::generate(message.digest.bytes, std::ref(random_));
  EXPECT_TRUE(Must(SignOnEngine(engine, key, digests, {GetParam()})) ==
              Must(SignOnEngine(engine, key, digests, {"cpu"})));
}

TEST_P(Card, ABatchBeyondTheBuffersIsSplit) {
  CardBackend backend = Sized(cards_.front(), kThreadPerLeaf);
  const TreeParams params = Set(kSmallSet).top();
  const TreeSpec spec = TreeRulesFor(params).TreeFromSeeds(params, RandomSeeds(params, random_));
  TreeInput input;
  FillTreeInput(spec, input);
  constexpr size_t kPicksInOutput = ParcelLayout::kMaxOutputBytes / 24;
  std::vector<SubtreeJob> jobs(3);
  for (uint32_t leaf = 0; leaf < jobs.size(); ++leaf) {
    jobs[leaf] = {&input, {0, leaf}, std::vector<NodeId>(kPicksInOutput / 2 - 1, {0, leaf})};
  }
  const std::vector<SubtreeResult> results = Must(backend.Compute(params.leaf, jobs));
  for (size_t i = 0; i < jobs.size(); ++i) {
    EXPECT_EQ(results[i].wanted.back(), PlainSubtree(spec, jobs[i].root));
  }
}

TEST_P(Card, KeysAbreastMatchThePlainScheme) {
  TreeParams tree = Set("XMSS-SHA2_20_256").top();
  for (const int card : cards_) {
    CardBackend backend = Sized(card, kThreadPerLeaf);
    // The last key of each of the three groups goes alone. The warps fill one block and part of the
    // next.
    tree.leaf.derivation = Derivation::kStandard;
    EXPECT_TRUE(BatchMatchesPlain(backend, tree, {0, 2, 1}, random_, kWarpSize + 1));
    tree.leaf.derivation = Derivation::kLeafSeed;
    EXPECT_TRUE(BatchMatchesPlain(backend, tree, {0}, random_, kWarpSize));
  }
}

TEST_P(Card, GroupsAbreastStayWholeWhenTheBuffersAreFull) {
  CardBackend backend = Sized(cards_.front(), kThreadPerLeaf);
  const TreeParams params = Set("XMSS-SHA2_10_256").top();
  std::vector<TreeInput> inputs(kWarpSize);
  std::vector<TreeSpec> specs;
  for (TreeInput& input : inputs) {
    specs.push_back(TreeRulesFor(params).TreeFromSeeds(params, RandomSeeds(params, random_)));
    FillTreeInput(specs.back(), input);
  }
  // The buffers take one and a half of the first two groups, and not all of the third.
  std::vector<SubtreeJob> jobs;
  for (uint32_t leaf = 0; leaf < 3; ++leaf) {
    const uint32_t wanted = ParcelLayout::kMaxOutputBytes / 32 / (leaf < 2 ? 48 : 24);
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
  Engine engine = StrictEngine();
  for (const LeafParams& params : AllLeafParams()) {
    ParameterSet set = ToySet(params, IsReal() ? 15 : 5);
    // An SLH-DSA key must be of a listed set.
    for (const ParameterSet& listed : AllParameterSets()) {
      const bool is_lower = !set.stateless || listed.top().height < set.top().height;
      if (listed.stateless && listed.top().leaf == params && is_lower) set = listed;
    }
    // The others are FORS leaves, or those of the drafts' trees, which are too tall.
    if (params.scheme == Scheme::kSlhDsa && (!set.stateless || set.top().height > 9)) continue;
    const Keys card = Must(GenerateAll(engine, OrderFor(set, GetParam())));
    const Keys cpu =
        Must(GenerateAll(engine, SeededOrder(set, card[0]->key().seeds.Reveal(), "cpu")));
    EXPECT_EQ(card[0]->backend, GetParam());
    EXPECT_TRUE(SameKey(card[0]->key(), cpu[0]->key())) << Label(params);
  }
}

void CheckCardVectors(const std::string& backend, int tallest) {
  Engine engine = StrictEngine();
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
  Engine engine = StrictEngine();
  Order order = OrderFor(Set(kSmallSet), GetParam(), IsReal() ? 20'000 : 12);
  order.verification = Verification::kFull;
  const Keys keys = Must(GenerateAll(engine, std::move(order)));
  EXPECT_TRUE(MatchesSequentialRun(keys.front()->key()));
  EXPECT_TRUE(MatchesSequentialRun(keys.back()->key()));
}

TEST_P(Card, ATallKeyMatchesTheCpu) {
  Engine engine = StrictEngine();
  const ParameterSet set = ToySet(Set(kSmallSet).top().leaf, IsReal() ? 20 : 9);
  const Keys card = Must(GenerateAll(engine, OrderFor(set, GetParam())));
  const Keys cpu =
      Must(GenerateAll(engine, SeededOrder(set, card[0]->key().seeds.Reveal(), "cpu")));
  EXPECT_TRUE(SameKey(card[0]->key(), cpu[0]->key()));
}

TEST_P(Card, TheExperimentalSchemesMatchToo) {
  for (const uint32_t shape : {kThreadPerLeaf, kThreadPerChain}) {
    CardBackend backend = Sized(cards_.front(), shape);
    for (const LeafParams& params : ExperimentalLeafParams()) {
      if (!HasKernel(GetParam(), params)) continue;
      EXPECT_TRUE(BatchMatchesPlain(backend, {params, 10}, {2, 0, 1}, random_)) << Label(params);
    }
  }
}

TEST_P(Card, TheCeilingKernelDoesTheHashesThatItCounts) {
  using enum HashFunction;
  CardBackend backend(driver_, cards_.front(), kTimeouts);
  for (const HashFunction hash : {kSha256, kSha512, kShake128, kShake256}) {
    const std::vector<LeafParams> all = AllLeafParams();
    const auto run = Must(backend.RunCeiling(*std::ranges::find(all, hash, &LeafParams::hash), 5));
    PlainHash plain(hash, 32);
    Node value;
    std::ranges::copy(BigEndian(run.threads - 1, 4), value.bytes);
    for (int step = 0; step < 5; ++step) plain.Into(value, {ValueOf(value, 32)});
    EXPECT_EQ(run.last_value, value) << NameOf(hash);
  }
}

}  // namespace
}  // namespace keygrove
