// The experimental schemes on every back end, against their plain rules and the public vectors.
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/crypto/sha256.h"
#include "engine/devices/known_answers.h"
#include "engine/devices/self_test.h"
#include "engine/plans/signature_plan.h"
#include "kernels/cuda/cards.h"
#include "schemes/state/forward_secure.h"
#include "tests/support/signing.h"
#include "tests/support/vectors.h"

namespace keygrove {
namespace {

class Experimental : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam().starts_with("cuda")) {
      cards_ = GetParam() == "cuda" ? OfferCudaCards() : OfferEmulatedCard();
      backend_ = cards_.front().backend.ok() ? cards_.front().backend->get() : nullptr;
    } else {
      backend_ = CpuBackendNamed(GetParam());
    }
    if (backend_ == nullptr) GTEST_SKIP() << "this machine cannot run " << GetParam();
    const auto set = std::ranges::find(InstructionSets(), GetParam(), &InstructionSet::name);
    hasher_ = MakeLaneHasher((is_card() ? InstructionSets().front() : *set).select);
  }

  bool is_card() const { return !cards_.empty(); }
  static bool Offers(const char* params) {
    const absl::StatusOr<ParameterSet> set = FindParameterSet(params);
    return set.ok() && HasKernel(GetParam(), set->top().leaf);
  }

  bool SearchesCounters() const { return !is_card() && Offers("XMSS-BR-SHA2_10_256"); }

  // With the vectors' counters of up to `most` trials.
  void CheckCounters(uint64_t most) {
    const LeafParams params = Set("XMSS-BR-SHA2_10_256").top().leaf;
    for (const Fields& vector : ReadVectors("wots_counter.jsonl")) {
      const bool has_target = vector.at("variant") == "c";
      const uint64_t trials = std::stoull(vector.at(has_target ? "counter" : "trials"));
      if (vector.at("w") != "16" || trials > most) continue;
      const Bytes message = FromHex(vector.at("message"));
      const UncountedHash hash = Must(UncountedHash::Of(
          Join({BigEndian(2, 32), FromHex(vector.at("key"))}), MessageIn(message)));
      const uint32_t target = has_target ? std::stoi(vector.at("target_sum")) : 0;
      const uint64_t counter = Must(FindCounter(*hasher_, params, hash, target, trials, {}));
      EXPECT_EQ(std::to_string(counter), vector.at("counter"));
      EXPECT_EQ(ToHex(ValueOf(hash.DigestWith(counter), 32)), vector.at("digest"));
      EXPECT_EQ(std::to_string(DigitSum(hash.DigestWith(counter))), vector.at("sum"));
    }
  }

  std::vector<BackendOffer> cards_;
  Backend* backend_ = nullptr;
  std::unique_ptr<Hasher> hasher_;
  std::mt19937 random_{1};
};

using FullExperimental = Experimental;

INSTANTIATE_TEST_SUITE_P(, Experimental, testing::ValuesIn(kAllBackends),
                         [](const auto& info) { return Identifier(info.param); });
INSTANTIATE_TEST_SUITE_P(, FullExperimental, testing::ValuesIn(kAllBackends),
                         [](const auto& info) { return Identifier(info.param); });

TEST_P(Experimental, JobsMatchThePlainSchemeOrAreDeclined) {
  for (const LeafParams& params : ExperimentalLeafParams()) {
    const bool has_kernel = Must(backend_->ShapeFor(params)).lanes > 0;
    ASSERT_EQ(has_kernel, HasKernel(GetParam(), params)) << Label(params);
    if (!has_kernel || (kSanitized && params.log_w >= 8)) continue;
    const std::vector<uint32_t> levels =
        IsFors(params) ? std::vector<uint32_t>{6, 3, 4, 0} : std::vector<uint32_t>{1, 0, 3, 2};
    EXPECT_TRUE(BatchMatchesPlain(*backend_, {params, 10}, levels, random_)) << Label(params);
    EXPECT_OK(RunSelfTest(*backend_, params, 2 * kKeysAbreast, kKeysAbreast)) << Label(params);
  }
}

TEST_P(Experimental, WotsCKeysAbreastMatch) {
  if (!Offers("XMSS-C640-SHA2_10_256")) GTEST_SKIP() << "it has no kernel for XMSS";
  const TreeParams top = Set("XMSS-C640-SHA2_10_256").top();
  const int keys = std::max(Must(backend_->ShapeFor(top.leaf)).keys_abreast, kKeysAbreast);
  EXPECT_TRUE(BatchMatchesPlain(*backend_, top, {1}, random_, keys + 1));
}

TEST_P(Experimental, ASignersHashesMatchThePlainScheme) {
  if (is_card()) GTEST_SKIP() << "a signer uses no card";
  for (const LeafParams& params : ExperimentalLeafParams()) {
    if (!HasKernel(GetParam(), params) || IsFors(params)) continue;
    if (kSanitized && params.log_w >= 8) continue;
    const TreeSpec tree = SelfTestTree(params);
    std::vector<LeafIndex> leaves(std::min(Must(backend_->ShapeFor(params)).lanes, 16U) + 1);
    for (LeafIndex& leaf : leaves) leaf = random_() % 100;
    const std::vector<Node> nodes = PlainHasher().Leaves(tree, leaves);
    EXPECT_EQ(hasher_->Leaves(tree, leaves), nodes) << Label(params);
    // The least and the greatest digest, and any other.
    for (const Node& digest :
         {Node(), NodeFrom(Bytes(32, 0xff)), NodeFrom(ValueOf(nodes[1], 32))}) {
      const std::vector<Node> values = hasher_->SignDigest(tree, leaves[0], digest);
      EXPECT_EQ(values, PlainHasher().SignDigest(tree, leaves[0], digest)) << Label(params);
      EXPECT_EQ(hasher_->ImpliedLeaf(tree, leaves[0], digest, values), nodes[0]) << Label(params);
    }
  }
}

TEST_P(Experimental, TheCountersSumsMatchWhereverInABlockTheMessageEnds) {
  if (!SearchesCounters()) GTEST_SKIP() << "it has no kernel for counters";
  const LeafParams params = Set("XMSS-BR-SHA2_10_256").top().leaf;
  for (size_t size = 64; size < 128; ++size) {
    const UncountedHash hash = Must(UncountedHash::Of(Bytes(size, 0xa5), MessageIn({})));
    const uint64_t first =
        (uint64_t{random_()} << 32 | random_()) / kCountersInRun * kCountersInRun;
    std::array<uint32_t, kCountersInRun> found = {};
    std::array<uint32_t, kCountersInRun> expected = {};
    hasher_->DigitSums(params, hash, first, found);
    PlainHasher().DigitSums(params, hash, first, expected);
    EXPECT_EQ(found, expected) << size;
  }
}

TEST_P(Experimental, ThePublishedCountersAreFound) {
  SKIP_WITHOUT_VECTORS();
  if (!SearchesCounters()) GTEST_SKIP() << "it has no kernel for counters";
  CheckCounters(kSanitized ? 1 << 10 : 1 << 20);
}

TEST_P(FullExperimental, AllPublishedCountersAreFound) {
  SKIP_WITHOUT_VECTORS();
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  if (!SearchesCounters()) GTEST_SKIP() << "it has no kernel for counters";
  CheckCounters(UINT64_MAX);
}

TEST_P(Experimental, GmssGivesBouncyCastlesKeysAndSignatures) {
  if (!Offers("MSS-SHA2_H10W4")) GTEST_SKIP() << GetParam() << " has no kernel for GMSS";
  SKIP_WITHOUT_VECTORS();
  int cases = 0;
  for (const Fields& vector : ReadVectors("gmss.jsonl")) {
    if (vector.at("hash") != "SHA-256") continue;
    const std::vector<int> heights = nlohmann::json::parse(vector.at("heights"));
    const std::vector<int> widths = nlohmann::json::parse(vector.at("w"));
    std::string name = "GMSS-SHA2_";
    for (size_t i = 0; i < heights.size(); ++i) {
      absl::StrAppend(&name, i == 0 ? "H" : ",H", heights[i], "W", widths[i]);
    }
    ++cases;
    if (kSanitized && (heights[0] > 4 || widths[0] > 4)) continue;
    PrivateKey key = KeyFrom(SeededOrder(Set(name), FromHex(vector.at("random")), GetParam()));
    EXPECT_EQ(ToHex(PublicKeyOf(key)), vector.at("public_key")) << name;
    const uint64_t index = std::stoull(vector.at("index"));
    ASSERT_OK(index > 0 ? MoveForwardSecureKey(*hasher_, key, index) : absl::OkStatus());
    const Bytes message = FromHex(vector.at("message"));
    const Bytes signature = Must(Sign(*hasher_, key, MessageIn(message)));
    EXPECT_EQ(ToHex(signature), vector.at("signature")) << name << " at " << index;
    EXPECT_EQ(Must(Verify(*hasher_, key.public_key, signature, MessageIn(message))), index);
  }
  EXPECT_EQ(cases, 28);
}

// The vectors' messages are digests already.
TEST_P(Experimental, K2snGivesItsAuthorsKeysAndSignatures) {
  SKIP_WITHOUT_VECTORS();
  if (!Offers("K2SN-MSS_H4")) GTEST_SKIP() << "it has no SWIFFT";
  int cases = 0;
  for (const Fields& vector : ReadVectors("k2sn.jsonl")) {
    ++cases;
    if (kSanitized && vector.at("height") != "4") continue;
    std::string seeds;
    for (const std::string pair : {"sk_", "pad_", "key_"}) {
      seeds += vector.at(pair + "seed") + vector.at(pair + "nonce");
    }
    const ParameterSet set = Set("K2SN-MSS_H" + vector.at("height"));
    PrivateKey key = KeyFrom(SeededOrder(set, FromHex(seeds), GetParam()));
    EXPECT_EQ(ToHex(PublicKeyOf(key)), vector.at("root") + seeds.substr(80));
    const uint32_t index = std::stoi(vector.at("index"));
    while (key.next_index < index) ASSERT_OK(Skip(*hasher_, key));
    const Node digest = NodeFrom(FromHex(vector.at("message")));
    Signature parts = DraftSignature(key);
    parts[0].values = hasher_->SignDigest(parts[0].tree, index, digest);
    const Bytes signature = WireFor(set.top()).EncodeSignature(parts);
    EXPECT_EQ(ToHex(signature), ToHex(LittleEndian32(index)) + vector.at("sum") +
                                    vector.at("components") + vector.at("path"));
    const Signature parsed = Must(WireFor(set.top()).ParseSignature(key.public_key, signature));
    EXPECT_OK(VerifyDigest(*hasher_, parsed, digest).status());
  }
  EXPECT_EQ(cases, 8);
}

TEST_P(Experimental, HarakaGivesBouncyCastlesKeysAndSignatures) {
  SKIP_WITHOUT_VECTORS();
  if (!Offers("SPHINCS+-Haraka-128f")) GTEST_SKIP() << "it has no kernel for Haraka";
  int cases = 0;
  for (const Fields& vector : ReadVectors("sphincsplus_haraka.jsonl")) {
    const absl::StatusOr<ParameterSet> set =
        FindParameterSet(absl::StripSuffix(vector.at("params"), "-simple"));
    if (!set.ok()) continue;
    ++cases;
    const Bytes whole = FromHex(vector.at("private_key"));
    const PrivateKey key = KeyFrom(SeededOrder(*set, ByteView(whole).first(48), GetParam()));
    EXPECT_EQ(PublicKeyOf(key), ToBytes(ByteView(whole).last(32)));
    const Bytes message = FromHex(vector.at("message"));
    const MessageDigest digest = Must(DigestToSign(
        *set, key.seeds, key.public_key, FromHex(vector.at("addrnd")), MessageIn(message)));
    const Bytes signature =
        Must(SignOnEngine(SharedEngine(), key, {digest}, {.backend = GetParam()})).at(0);
    EXPECT_EQ(Sha256Hex(signature), vector.at("signature_sha256")) << set->name;
    EXPECT_OK(Verify(*hasher_, key.public_key, signature, MessageIn(message)).status());
    EXPECT_OK(Verify(PlainHasher(), key.public_key, signature, MessageIn(message)).status());
  }
  EXPECT_EQ(cases, 4);
}

TEST(ExperimentalSelfTest, HoldsThePlainSchemesAnswers) {
  for (const LeafParams& params : ExperimentalLeafParams()) {
    if (!CheckLeafKind(params).ok()) continue;
    for (int key = 0; key < kKeysAbreast; ++key) {
      const Node node = PlainSubtree(SelfTestTree(params, key), KnownNode(params));
      EXPECT_TRUE(IsKnownAnswer(params, key, node))
          << Label(params) << " has 0x" << ToHex(ValueOf(node, 8));
    }
  }
}

}  // namespace
}  // namespace keygrove
