// Signing and verifying in memory: the kernels against the plain schemes, and strictness.
#include "tests/support/signing.h"

#include "client/signing/verifier.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

class OnEachInstructionSet : public testing::TestWithParam<InstructionSet> {
 protected:
  void SetUp() override {
    if (!GetParam().supported) GTEST_SKIP() << "this CPU lacks " << GetParam().needs;
  }

  const std::unique_ptr<Hasher> lanes_ = MakeLaneHasher(GetParam().select);
  std::mt19937 random_{5};
};

INSTANTIATE_TEST_SUITE_P(, OnEachInstructionSet, testing::ValuesIn(InstructionSets()),
                         [](const auto& info) { return Identifier(info.param.name); });

TEST_P(OnEachInstructionSet, UnequalChainsMatchThePlainScheme) {
  for (const LeafParams& params : AllLeafParams()) {
    if (kSanitized && params.n != 24) continue;
    const TreeParams shape = {params, 20};
    TreeSpec tree = TreeRulesFor(shape).TreeFromSeeds(shape, RandomSeeds(shape, random_));
    tree.layer = 3;
    tree.tree = uint64_t{0x123456789};
    const LeafIndex leaf = random_() % (1 << 20);
    const Node expected = OtsRulesFor(params).Leaf(tree, leaf);
    // Digests of all zeros and all ones give the longest and the empty chains.
    for (const Bytes& digest :
         {Bytes(params.n), Bytes(params.n, 0xff), ToBytes(RandomSeeds(shape, random_).Reveal())}) {
      const Node node = NodeFrom(digest);
      const std::vector<Node> values = lanes_->SignDigest(tree, leaf, node);
      EXPECT_EQ(values, PlainHasher().SignDigest(tree, leaf, node)) << Label(params);
      EXPECT_EQ(lanes_->ImpliedLeaf(tree, leaf, node, values), expected) << Label(params);
    }
    EXPECT_EQ(lanes_->Leaves(tree, {1, leaf, 0}), PlainHasher().Leaves(tree, {1, leaf, 0}));
  }
}

TEST_P(OnEachInstructionSet, TrialsMatchThePlainSchemeAtEveryLengthOfMessage) {
  for (const LeafParams& params : AllLeafParams()) {
    if (params.scheme != Scheme::kXmss || params.derivation != Derivation::kStandard) continue;
    for (size_t size = 4 * params.n; size < 4U * params.n + 170; size += kSanitized ? 41 : 1) {
      Bytes input(size);
      std::ranges::generate(input, [&] { return random_(); });
      ASSERT_EQ(lanes_->BestTrial(params, input, 37), PlainHasher().BestTrial(params, input, 37))
          << Label(params) << " " << size;
    }
  }
}

TEST(Signing, EveryXmssMtFamilyAndHssHashSigns) {
  std::vector<std::string> names = {
      "LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W1,LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W4", kSmallHss};
  for (const ParameterSet& set : AllParameterSets()) {
    if (set.levels.size() > 1 && set.top().height == 5 && !kSanitized) names.push_back(set.name);
  }
  for (const std::string& name : names) {
    PrivateKey key = KeyAt(name, 31);
    EXPECT_TRUE(SignsInTurn(key, 2));
  }
}

TEST(Signing, HypertreesAreTheSameOnEveryBackendAndAfterSteppingThere) {
  std::mt19937 random(6);
  const ParameterSet set = Set(kSmallHss);
  const SecretBytes seeds = RandomSeeds(set.top(), random);
  PrivateKey stepped = KeyFrom(SeededOrder(set, seeds.Reveal()));
  while (stepped.next_index < 70) ASSERT_OK(Skip(FastHasher(), stepped));
  const Bytes expected = Must(Sign(PlainHasher(), stepped, MessageIn({})));
  for (const std::string backend : {"portable", "cpu", "cuda-emulated"}) {
    Order order = SeededOrder(set, seeds.Reveal(), backend);
    order.range = {70, 1024};
    order.verification = Verification::kFull;
    PrivateKey key = KeyFrom(std::move(order));
    EXPECT_EQ(Must(Sign(FastHasher(), key, MessageIn({}))), expected) << backend;
  }
}

TEST(Signing, AFaultInTheStateWithholdsTheSignature) {
  for (const size_t level : {0, 1}) {
    PrivateKey key = NewKey(kSmallHss);
    key.levels[level].bds.nodes.at({2, 1}).bytes[3] ^= 1;
    EXPECT_THAT(Sign(FastHasher(), key, MessageIn({})), IsError(kInternal, "was withheld"));
  }
}

TEST(Signing, AMessageThatCannotBeReadSpendsNothing) {
  PrivateKey key = NewKey(kSmallSet);
  EXPECT_THAT(Sign(FastHasher(), key, MessageInFile("/")), IsError(kInvalidArgument, "directory"));
  EXPECT_EQ(key.next_index, 0);
}

int StepsToVerify(const PublicKey& key, ByteView signature, ByteView message) {
  const Signature parts = Must(WireFor(key.top).ParseSignature(key, signature));
  const TreeSignature& part = parts.back();
  const Bytes prefix =
      TreeRulesFor(key.top).MessagePrefix(key.root, part.tree, part.leaf, part.randomizer);
  const Node digest = Must(HashMessage(key.top.leaf, prefix, MessageIn(message)));
  int steps = 0;
  for (const uint8_t digit : DigitsOf(key.top.leaf, digest)) steps += 15 - digit;
  EXPECT_EQ(steps, XmssVerifierSteps(digest, key.top.leaf.n));
  return steps;
}

TEST(FastVerify, LeavesLessWorkInAStandardSignature) {
  const PrivateKey start = KeyFrom(SeededOrder(Set(kSmallXmssMt), Bytes(72, 7)));
  int before = INT_MAX;
  for (const uint32_t trials : {1, 50, 20'000}) {
    PrivateKey key = Reloaded(start);
    const Bytes signature = Must(Sign(FastHasher(), key, MessageIn(AsBytes("digest")), trials));
    EXPECT_OK(PlainVerify(key.public_key, signature, "digest").status());
    const int steps = StepsToVerify(key.public_key, signature, AsBytes("digest"));
    EXPECT_LT(steps, std::exchange(before, steps));
  }
  PrivateKey lms = NewKey(kSmallSet);
  EXPECT_THAT(Sign(FastHasher(), lms, MessageIn({}), 2), IsError(kInvalidArgument, "XMSS"));
  PrivateKey xmss = Reloaded(start);
  EXPECT_THAT(Sign(FastHasher(), xmss, MessageIn(Bytes(kMaxTrialMessageSize + 1)), 2),
              IsError(kInvalidArgument, "16 MiB"));
}

TEST(Verifying, AnyChangeMakesASignatureInvalid) {
  for (const char* name : {kSmallSet, kSmallHss, kSmallXmssMt}) {
    PrivateKey key = KeyAt(name, 9);
    const Verifier verifier(key.public_key);
    const Bytes signature = Must(Sign(FastHasher(), key, MessageIn(AsBytes("m"))));
    const auto is_invalid = [&](ByteView bytes, std::string_view message = "m") {
      return absl::IsDataLoss(verifier.Verify(bytes, MessageIn(AsBytes(message))).status());
    };
    EXPECT_FALSE(is_invalid(signature));
    EXPECT_TRUE(is_invalid(signature, "n"));
    EXPECT_TRUE(is_invalid(Join({signature, Bytes(1)})));
    EXPECT_TRUE(is_invalid(Join({signature, Bytes(4)})));
    for (size_t at = 0; at < signature.size(); at += kSanitized && at > 16 ? 397 : 1) {
      Bytes changed = signature;
      changed[at] ^= 0x80;
      ASSERT_TRUE(is_invalid(changed)) << name << " " << at;
      ASSERT_TRUE(is_invalid(ByteView(signature).first(at))) << name << " " << at;
    }
  }
}

}  // namespace
}  // namespace keygrove
