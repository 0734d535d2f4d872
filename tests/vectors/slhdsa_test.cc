// SLH-DSA against NIST's vectors, and the 2^24 sets against PyCryptodome's.
#include <set>

#include "absl/strings/match.h"
#include "base/crypto/sha256.h"
#include "engine/plans/signature_plan.h"
#include "schemes/slhdsa/framing.h"
#include "tests/support/keys.h"
#include "tests/support/signing.h"
#include "tests/support/testing.h"
#include "tests/support/vectors.h"

namespace keygrove {
namespace {

MessageSource FramedMessageOf(const Fields& vector, ByteView message) {
  if (vector.at("mode") == "internal") return MessageIn(message);
  const bool has_prehash = vector.at("mode") == "prehash";
  PublicKey key;
  key.top = Set(vector.at("params")).top();
  return Must(
      FrameMessage(key, MessageIn(message),
                   {FromHex(vector.at("context")), has_prehash ? vector.at("prehash") : ""}));
}

PublicKey PublicKeyIn(const Fields& vector) {
  const ParameterSet set = Set(vector.at("params"));
  return WireFor(set.top()).ParsePublicKeyOf(set, FromHex(vector.at("public_key"))).value();
}

Bytes SignatureFor(const Fields& vector, const std::string& backend) {
  const ParameterSet set = Set(vector.at("params"));
  const int n = set.top().leaf.n;
  const Bytes whole = FromHex(vector.at("private_key"));
  const PrivateKey key = KeyFrom(SeededOrder(set, ByteView(whole).first(3 * n), backend));
  EXPECT_EQ(PublicKeyOf(key), ToBytes(ByteView(whole).last(2 * n))) << vector.at("source");
  const Bytes message = FromHex(vector.at("message"));
  const Bytes addrnd =
      vector.at("addrnd") == "null" ? key.public_key.public_seed : FromHex(vector.at("addrnd"));
  const MessageDigest digest =
      Must(DigestToSign(set, key.seeds, key.public_key, addrnd, FramedMessageOf(vector, message)));
  return Must(SignOnEngine(SharedEngine(), key, {digest}, {.backend = backend})).at(0);
}

class SlhDsaVectors : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_VECTORS();
    if (!SharedEngine().RouteFor(OrderFor(Set(kSmallSet), GetParam())).ok()) {
      GTEST_SKIP() << "this machine cannot run " << GetParam();
    }
  }

  // Those that the back end has a kernel for.
  static std::vector<Fields> Read(const std::string& file) {
    std::vector<Fields> vectors = ReadVectors(file);
    std::erase_if(vectors, [](const Fields& vector) {
      return !HasKernel(GetParam(), Set(vector.at("params")).top().leaf);
    });
    EXPECT_FALSE(vectors.empty());
    return vectors;
  }

  static std::vector<Fields> Read(const std::string& file,
                                  const std::function<bool(const Fields&)>& takes) {
    std::vector<Fields> taken;
    std::ranges::copy_if(Read(file), std::back_inserter(taken), takes);
    EXPECT_FALSE(taken.empty()) << "the filter takes no vector of " << file;
    return taken;
  }

  static bool IsFastSet(const Fields& vector) { return vector.at("params").ends_with("f"); }

  static void CheckKeys(const std::function<bool(const Fields&)>& takes) {
    for (const Fields& vector : Read("slhdsa_keygen.jsonl", takes)) {
      const Bytes seeds =
          FromHex(vector.at("sk_seed") + vector.at("sk_prf") + vector.at("pk_seed"));
      const PrivateKey key = KeyFrom(SeededOrder(Set(vector.at("params")), seeds, GetParam()));
      EXPECT_EQ(ToHex(PublicKeyOf(key)), vector.at("public_key")) << vector.at("source");
    }
  }

  static void CheckSignatures(const std::function<bool(const Fields&)>& takes) {
    for (const Fields& vector : Read("slhdsa_sign.jsonl", takes)) {
      EXPECT_EQ(Sha256Hex(SignatureFor(vector, GetParam())), vector.at("signature_sha256"))
          << vector.at("source");
    }
  }
};

using FullSlhDsaVectors = SlhDsaVectors;

INSTANTIATE_TEST_SUITE_P(, SlhDsaVectors, testing::ValuesIn(kAllBackends),
                         [](const auto& info) { return Identifier(info.param); });
INSTANTIATE_TEST_SUITE_P(, FullSlhDsaVectors, testing::ValuesIn(kAllBackends),
                         [](const auto& info) { return Identifier(info.param); });

TEST_P(SlhDsaVectors, AKeyOfEachSetMatches) {
  std::set<std::string> seen;
  CheckKeys([&](const Fields& vector) {
    return (IsFastSet(vector) || !kSanitized) && seen.insert(vector.at("params")).second;
  });
}

TEST_P(SlhDsaVectors, ASignatureOfEachFastSetMatches) {
  std::set<std::string> seen;
  CheckSignatures([&](const Fields& vector) {
    if (kSanitized && !vector.at("params").ends_with("SHA2-128f")) return false;
    return IsFastSet(vector) && seen.insert(vector.at("params")).second;
  });
}

TEST_P(FullSlhDsaVectors, AllKeysAndSignaturesOfFips205Match) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  CheckKeys([](const Fields&) { return true; });
  CheckSignatures([](const Fields&) { return true; });
}

TEST_P(FullSlhDsaVectors, TheDraftsKeysAndSignaturesMatch) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  for (const Fields& vector : Read("slhdsa_limited.jsonl")) {
    EXPECT_EQ(ToHex(SignatureFor(vector, GetParam())), vector.at("signature"))
        << vector.at("source");
  }
}

// Their whole trees take billions of hashes, but the low nodes of each path show every kernel.
TEST_P(SlhDsaVectors, TheDraftsSignaturesHoldTheNodesThatTheirSeedsGive) {
  constexpr uint32_t kLevels = 6;
  for (const Fields& vector : Read("slhdsa_limited.jsonl")) {
    const Bytes message = FromHex(vector.at("message"));
    const Bytes bytes = FromHex(vector.at("signature"));
    const PublicKey key = PublicKeyIn(vector);
    const std::vector<LeafAddress> addresses =
        LocateParts(Set(vector.at("params")),
                    Must(ReadStateless(key, bytes, FramedMessageOf(vector, message))).message);
    Signature parts = Must(WireFor(key.top).ParseSignature(key, bytes));
    EXPECT_EQ(WireFor(key.top).EncodeSignature(parts), bytes);
    const Route route = Must(SharedEngine().RouteFor(OrderFor(Set(kSmallSet), GetParam())));
    for (const size_t place : {size_t{0}, parts.size() - 1}) {
      TreeSignature& part = parts[place];
      const LeafIndex leaf = addresses[place].leaf;
      part.tree = {part.tree.params, SecretBytes(FromHex(vector.at("sk_seed"))), key.public_seed};
      addresses[place].Move(part.tree);
      TreeInput input;
      FillTreeInput(part.tree, input);
      const SubtreeJob job = {&input, {kLevels, leaf >> kLevels}, PathIds(kLevels, leaf)};
      const auto results =
          Must(route.stations.front().device->backend().Compute(part.tree.params.leaf, {job}));
      part.path.resize(kLevels);
      EXPECT_EQ(results.at(0).wanted, part.path) << vector.at("params");
    }
  }
}

TEST(SlhDsaSigning, EachSetModeAndPrehashMatchesOnTheFastestBackend) {
  SKIP_WITHOUT_VECTORS();
  if (kSanitized) GTEST_SKIP() << "too slow for the sanitizers";
  std::set<std::string> seen;
  for (const Fields& vector : ReadVectors("slhdsa_sign.jsonl")) {
    const std::string& name = vector.at("params");
    if (!name.ends_with("f") && !seen.insert(name).second) continue;
    EXPECT_EQ(Sha256Hex(SignatureFor(vector, "cpu")), vector.at("signature_sha256"))
        << vector.at("source");
  }
}

TEST(SlhDsaVerifying, EveryVerdictMatchesAloneAndInLanes) {
  SKIP_WITHOUT_VECTORS();
  std::vector<Fields> vectors = ReadVectors("slhdsa_verify.jsonl");
  for (Fields& vector : ReadVectors("slhdsa_limited.jsonl")) {
    vector["valid"] = "true";
    vectors.push_back(vector);
  }
  ASSERT_EQ(vectors.size(), 72);
  for (const Fields& vector : vectors) {
    if (kSanitized && vector.at("params").ends_with("f")) continue;
    const PublicKey key = PublicKeyIn(vector);
    const Bytes message = FromHex(vector.at("message"));
    const bool valid = vector.at("valid") == "true";
    const Bytes bytes = FromHex(vector.at("signature"));
    const absl::StatusOr<StatelessSignature> parts =
        ReadStateless(key, bytes, FramedMessageOf(vector, message));
    if (!parts.ok()) {
      EXPECT_TRUE(!valid && absl::IsDataLoss(parts.status())) << vector.at("source");
      continue;
    }
    EXPECT_EQ(VerifyStateless(PlainHasher(), key, {*parts}).at(0).ok(), valid)
        << vector.at("source");
    for (const InstructionSet& set : InstructionSets()) {
      if (!set.supported || (kSanitized && set.name != "portable")) continue;
      for (const size_t copies : {1, 3}) {
        const std::vector<StatelessSignature> all(copies, *parts);
        EXPECT_EQ(VerifyStateless(*MakeLaneHasher(set.select), key, all).back().ok(), valid)
            << set.name << " " << vector.at("source");
      }
    }
  }
}

}  // namespace
}  // namespace keygrove
