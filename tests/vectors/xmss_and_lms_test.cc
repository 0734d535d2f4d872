// Whole keys and signatures against the public vectors.
#include "tests/support/vectors.h"

#include "client/signing/verifier.h"
#include "tests/support/signing.h"

namespace keygrove {
namespace {

// Checks up to `most` vectors of each set whose height lies in [lowest, highest] and that `takes`.
void CheckVectors(const std::string& backend, int lowest, int highest, size_t most = SIZE_MAX,
                  const std::function<bool(const ParameterSet&)>& takes = nullptr) {
  Engine engine({});
  int checked = 0;
  for (const ParameterSet& set : AllParameterSets()) {
    if (set.stateless || set.top().height < lowest || set.top().height > highest ||
        !HasKernel(backend, set.top().leaf) || (takes && !takes(set))) {
      continue;
    }
    const std::vector<KeyVector> vectors = KeyVectorsFor(set.name);
    EXPECT_TRUE(!vectors.empty() || set.levels.size() > 1) << set.name;
    for (const KeyVector& vector : vectors | std::views::take(std::min(most, vectors.size()))) {
      Order order = SeededOrder(set, vector.seeds, backend);
      order.top_tree_only = set.top().height > 5;  // The others add only time.
      order.in_own_format = !order.top_tree_only;
      const Keys keys = Must(GenerateAll(engine, std::move(order)));
      EXPECT_EQ(PublicKeyOf(keys.at(0)->key()), vector.public_key) << vector.source;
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

TEST_P(OnEachCpuBackend, AllVectorsOfHeight5Match) { CheckVectors(GetParam(), 5, 5); }

// The kernels' tests have the costlier leaves, and --full has all vectors.
TEST_P(OnEachCpuBackend, SomeVectorsOfHeight10Match) {
  CheckVectors(GetParam(), 10, 10, /*most=*/1, [](const ParameterSet& set) {
    const LeafParams& leaf = set.top().leaf;
    return set.levels.size() == 1 &&
           (SchemeName(set) == "xmss" ? leaf.hash == HashFunction::kSha256 : leaf.log_w == 2);
  });
}

TEST(Vectors, OneOfEachXmssFamilyMatchesOnTheFastestBackend) {
  SKIP_WITHOUT_VECTORS();
  CheckVectors("auto", 10, 10, /*most=*/1,
               [](const ParameterSet& set) { return SchemeName(set) == "xmss"; });
}

using FullOnEachCpuBackend = OnEachCpuBackend;
INSTANTIATE_TEST_SUITE_P(, FullOnEachCpuBackend, testing::ValuesIn(kCpuBackends),
                         [](const auto& info) { return Identifier(info.param); });

TEST_P(FullOnEachCpuBackend, AllVectorsOfHeight10Match) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  CheckVectors(GetParam(), 10, 10);
}

TEST_P(OnEachCpuBackend, AVectorOfHeight15Matches) {
  const ParameterSet set = Set("LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W4");
  const KeyVector vector = KeyVectorsFor(set.name).at(0);
  Engine engine({});
  const Keys keys = Must(GenerateAll(engine, SeededOrder(set, vector.seeds, GetParam())));
  EXPECT_EQ(PublicKeyOf(keys.at(0)->key()), vector.public_key);
}

TEST(FullVectors, AllUpToHeight20MatchOnTheFastestBackend) {
  SKIP_WITHOUT_VECTORS();
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  CheckVectors("auto", 11, 20);
}

// The key at a vector's index. If its trees are taller than `tallest`, their paths and roots come
// from the vector's signature; all else in that is still made from the seeds.
PrivateKey KeyFor(const KeyVector& vector, const SignatureIndex& index, ByteView signature,
                  int tallest) {
  Order order = SeededOrder(Set(vector.params), vector.seeds);
  order.range = {index, index + 1};
  if (order.params.top().height <= tallest) return KeyFrom(std::move(order));
  PrivateKey key = {order.params, SecretBytes(vector.seeds), {}, *order.range, index, {}};
  for (const PublicKey& reading : ParsePublicKey(vector.public_key)) {
    if (reading.levels == key.params.levels.size()) key.public_key = reading;
  }
  const Signature parts = Must(WireFor(key.params.top()).ParseSignature(key.public_key, signature));
  const std::vector<TreeSpec> trees = TreesAt(key.params, key.seeds, LeavesAt(key.params, index));
  for (size_t level = 0; level < parts.size(); ++level) {
    const TreeSignature& part = parts[level];
    NodeMap& nodes = key.levels.emplace_back().bds.nodes;
    for (const NodeId id : PathIds(part.tree.params.height, part.leaf))
      nodes[id] = part.path[id.level];
    nodes[RootOf(part.tree.params)] =
        Climb(part.tree, part.leaf, PlainSubtree(trees[level], {0, part.leaf}), part.path);
  }
  CHECK_OK(LinkTrees(FastHasher(), key, 0));
  return key;
}

void CheckSignVectors(int tallest) {
  const std::vector<Fields> cases = ReadVectors("sign.jsonl");
  ASSERT_FALSE(cases.empty());
  for (const Fields& fields : cases) {
    const Bytes expected =
        FromHex((fields.contains("lms") ? "00000000" : "") + fields.at("signature"));
    const KeyVector vector = KeyOf(fields);
    PrivateKey key = KeyFor(vector, std::stoull(fields.at("index")), expected, tallest);
    EXPECT_EQ(PublicKeyOf(key), vector.public_key) << vector.source;
    const absl::StatusOr<Bytes> signature =
        Sign(FastHasher(), key, MessageIn(FromHex(fields.at("message"))));
    EXPECT_TRUE(signature.ok() && *signature == expected) << vector.source << signature.status();
  }
}

TEST(SignVectors, AllMatchWithWholeTreesOfHeight5) {
  SKIP_WITHOUT_VECTORS();
  CheckSignVectors(5);
}

TEST(FullSignVectors, AllMatchWithWholeTreesUpToHeight16) {
  SKIP_WITHOUT_VECTORS();
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  CheckSignVectors(16);
}

TEST(VerifyVectors, AllGetTheirVerdict) {
  SKIP_WITHOUT_VECTORS();
  const ScratchFolder scratch;
  const std::vector<Fields> cases = ReadVectors("verify.jsonl");
  ASSERT_FALSE(cases.empty());
  for (const Fields& fields : cases) {
    Spit(scratch / "pub", fields.at("public_key"));
    for (const std::string& scheme : {fields.at("scheme"), std::string()}) {
      const absl::StatusOr<Verifier> verifier = Verifier::Open(scratch / "pub", scheme);
      ASSERT_OK(verifier.status()) << fields.at("source");
      const absl::Status status =
          verifier
              ->Verify(FromHex(fields.at("signature")), MessageIn(FromHex(fields.at("message"))))
              .status();
      EXPECT_EQ(status.code(),
                fields.at("valid") == "true" ? absl::StatusCode::kOk : absl::StatusCode::kDataLoss)
          << fields.at("source");
    }
  }
}

}  // namespace
}  // namespace keygrove
