// The catalogue and the plain schemes.
#include <type_traits>

#include "schemes/key.h"
#include "schemes/state/bds.h"
#include "schemes/xmss/wire.h"
#include "tests/support/testing.h"
#include "tests/support/vectors.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;
using testing::ElementsAre;
using testing::Pair;

static_assert(!std::is_copy_constructible_v<SecretBytes>);

TEST(Catalogue, HasEverySet) {
  std::map<std::string_view, int> counts;
  for (const ParameterSet& set : AllParameterSets()) ++counts[SchemeName(set)];
  EXPECT_THAT(counts, ElementsAre(Pair("lms", 80), Pair("slh-dsa", 18), Pair("xmss", 21),
                                  Pair("xmssmt", 56)));
  EXPECT_EQ(Set("XMSSMT-SHA2_20/2_192").top().tree_type, 0x21);
  EXPECT_EQ(Set("XMSSMT-SHAKE256_60/12_192").top().tree_type, 0x38);
  EXPECT_LE(XmssWire().SignatureSize(Set("XMSSMT-SHA2_60/12_512")), kMaxSignatureSize);
}

TEST(Catalogue, HssJoinsUpToEightLmsLevelsOfOneHash) {
  std::string name = kEndlessSet;
  for (int level = 1; level < 8; ++level) name += std::string(" , ") + kEndlessSet;
  EXPECT_EQ(SignatureCount(Set(name)).ToDecimal(),
            "1606938044258990275541962092341162602522202993782792835301376");
  EXPECT_THAT(FindParameterSet(name + "," + kSmallSet), IsError(kInvalidArgument, "up to 8"));
  const std::string top = std::string(kSmallSet) + ",";
  EXPECT_THAT(FindParameterSet(top + "LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W2"),
              IsError(kInvalidArgument, "one hash"));
  EXPECT_THAT(FindParameterSet(top + "XMSS-SHA2_10_192"), IsError(kInvalidArgument, "only LMS"));
}

TEST(Catalogue, TypeCodesAndChainCountsAreTheStandards) {
  using enum HashFunction;
  EXPECT_EQ(Set("XMSS-SHA2_10_256").top(),
            (TreeParams{{Scheme::kXmss, kSha256, 32, 4, 67}, 10, 1}));
  EXPECT_EQ(Set("XMSS-SHAKE_16_256").top(),
            (TreeParams{{Scheme::kXmss, kShake128, 32, 4, 67}, 16, 8}));
  EXPECT_EQ(Set("XMSS-SHAKE256_20_192").top(),
            (TreeParams{{Scheme::kXmss, kShake256, 24, 4, 51}, 20, 0x15}));
  EXPECT_EQ(Set("LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W1").top(),
            (TreeParams{{Scheme::kLms, kSha256, 32, 1, 265}, 5, 5, 1}));
  EXPECT_EQ(Set("LMS_SHAKE_M24_H25/LMOTS_SHAKE_N24_W8").top(),
            (TreeParams{{Scheme::kLms, kShake256, 24, 8, 26}, 25, 0x18, 0x10}));
}

TEST(Catalogue, NamesTakeAnyLetterCase) {
  EXPECT_EQ(Set("xmss-Sha2_16_256").name, "XMSS-SHA2_16_256");
}

TEST(Catalogue, TakesWolfSslsNamesForShakeAndRfc9909sForSlhDsa) {
  EXPECT_EQ(Set("WC_LMS_PARM_SHAKE_L1_H20_W2").name, "LMS_SHAKE_M32_H20/LMOTS_SHAKE_N32_W2");
  EXPECT_EQ(Set("WC_LMS_PARM_SHAKE192_L1_H5_W8").name, "LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W8");
  EXPECT_EQ(Set("id-slh-dsa-shake-192f").name, "SLH-DSA-SHAKE-192f");
  EXPECT_EQ(Set("SLH_DSA_SHA2_256s").name, "SLH-DSA-SHA2-256s");
  EXPECT_EQ(Set("2.16.840.1.101.3.4.3.20").name, "SLH-DSA-SHA2-128s");
  for (const char* name : {"WC_LMS_PARM192_L1_H5_W8", "WC_LMS_PARM_SHAKE_SHA256_192_L1_H5_W8",
                           "2.16.840.1.101.3.4.3.32", "id-slh-dsa-sha2-128-24"}) {
    EXPECT_THAT(FindParameterSet(name), IsError(kInvalidArgument, "unknown parameter set")) << name;
  }
}

TEST(Catalogue, TheNameOfASetWithItsPrehashLeadsToTheSet) {
  for (const char* name : {"SLH-DSA-SHA2-128s-WITH-SHA256", "id-hash-slh-dsa-sha2-128s-with-sha256",
                           "2.16.840.1.101.3.4.3.35"}) {
    EXPECT_THAT(FindParameterSet(name),
                IsError(kInvalidArgument, "name the set SLH-DSA-SHA2-128s;"));
  }
}

TEST(Catalogue, AMistypedNameGetsTheNearestOnes) {
  EXPECT_THAT(FindParameterSet("XMSS_SHA2_16_256"),
              IsError(kInvalidArgument, "the nearest are XMSS-SHA2_16_256,"));
  EXPECT_THAT(FindParameterSet("lms_sha256_m32_h10"),
              IsError(kInvalidArgument, "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8"));
  EXPECT_THAT(FindParameterSet("a\nb"), IsError(kInvalidArgument, "\"a\\nb\""));
}

TEST(Catalogue, CountsTheWorkOfALeaf) {
  const auto work = [](std::string_view name) {
    const TreeParams tree = Set(name).top();
    return OtsRulesFor(tree.leaf).CompressionsPerLeaf(tree.leaf);
  };
  EXPECT_EQ(work("LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8"), 8725);
  EXPECT_EQ(work("LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W4"), 839);
  EXPECT_EQ(work("XMSS-SHA2_10_256"), 4556);
}

void CheckPlainVectors(uint64_t most_compressions) {
  for (const ParameterSet& set : AllParameterSets()) {
    const bool is_smallest = set.top().height == (set.top().leaf.scheme == Scheme::kLms ? 5 : 10);
    if (!is_smallest || set.levels.size() > 1) continue;
    if (CompressionsPerTree(set.top()) > most_compressions) continue;
    const KeyVector vector = KeyVectorsFor(set.name).at(0);
    const TreeSpec tree =
        TreeRulesFor(set.top()).TreeFromSeeds(set.top(), SecretBytes(vector.seeds));
    const Node root = PlainSubtree(tree, RootOf(set.top()));
    EXPECT_EQ(EncodePublicKey({set.top(), 1, tree.public_seed, root}), vector.public_key)
        << vector.source;
  }
}

// All of LMS. XMSS's kernels pass the vectors, and are held against the plain scheme.
TEST(PlainScheme, MatchesAVectorOfEachKindOfLeafWithASmallTree) {
  SKIP_WITHOUT_VECTORS();
  CheckPlainVectors(300'000);
}

TEST(FullPlainScheme, MatchesAVectorOfEachKindOfLeaf) {
  SKIP_WITHOUT_VECTORS();
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  CheckPlainVectors(UINT64_MAX);
}

}  // namespace
}  // namespace keygrove
