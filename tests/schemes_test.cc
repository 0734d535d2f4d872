// The catalogue and the plain schemes.
#include <type_traits>

#include "schemes/bds.h"
#include "schemes/key.h"
#include "tests/support/testing.h"
#include "tests/support/vectors.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;
using testing::ElementsAre;

static_assert(!std::is_copy_constructible_v<SecretBytes>);

int Count(Scheme scheme) {
  return static_cast<int>(std::ranges::count(
      AllParameterSets(), scheme, [](const ParameterSet& set) { return set.tree.leaf.scheme; }));
}

TEST(Catalogue, HasEverySingleTreeSet) {
  EXPECT_EQ(Count(Scheme::kXmss), 21);
  EXPECT_EQ(Count(Scheme::kLms), 80);
}

TEST(Catalogue, TypeCodesAndChainCountsAreTheStandards) {
  using enum HashFunction;
  EXPECT_EQ(Set("XMSS-SHA2_10_256").tree, (TreeParams{{Scheme::kXmss, kSha256, 32, 4, 67}, 10, 1}));
  EXPECT_EQ(Set("XMSS-SHAKE_16_256").tree,
            (TreeParams{{Scheme::kXmss, kShake128, 32, 4, 67}, 16, 8}));
  EXPECT_EQ(Set("XMSS-SHAKE256_20_192").tree,
            (TreeParams{{Scheme::kXmss, kShake256, 24, 4, 51}, 20, 0x15}));
  EXPECT_EQ(Set("LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W1").tree,
            (TreeParams{{Scheme::kLms, kSha256, 32, 1, 265}, 5, 5, 1}));
  EXPECT_EQ(Set("LMS_SHAKE_M24_H25/LMOTS_SHAKE_N24_W8").tree,
            (TreeParams{{Scheme::kLms, kShake256, 24, 8, 26}, 25, 0x18, 0x10}));
}

TEST(Catalogue, NamesTakeAnyLetterCase) {
  EXPECT_EQ(Set("xmss-Sha2_16_256").name, "XMSS-SHA2_16_256");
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
    const TreeParams tree = Set(name).tree;
    return RulesFor(tree).CompressionsPerLeaf(tree.leaf);
  };
  EXPECT_EQ(work("LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8"), 8725);
  EXPECT_EQ(work("LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W4"), 839);
  EXPECT_EQ(work("XMSS-SHA2_10_256"), 4556);
}

TEST(Bds, TheFirstStateHoldsThePapersNodes) {
  const BdsNodes<NodeId> layout = InitialBdsLayout(5, 3);
  EXPECT_THAT(layout.auth,
              ElementsAre(NodeId{0, 1}, NodeId{1, 1}, NodeId{2, 1}, NodeId{3, 1}, NodeId{4, 1}));
  EXPECT_THAT(layout.treehash, ElementsAre(NodeId{0, 3}, NodeId{1, 3}));
  EXPECT_THAT(layout.retained, ElementsAre(NodeId{2, 3}, NodeId{2, 5}, NodeId{2, 7}, NodeId{3, 3}));
}

TEST(Bds, KMustFitTheTree) {
  EXPECT_OK(ValidateBdsK(5, 5));
  EXPECT_THAT(ValidateBdsK(6, 5), IsError(kInvalidArgument, "takes 2 to 5"));
  EXPECT_THAT(ValidateBdsK(1, 20), IsError(kInvalidArgument, "takes 2 to 14"));
}

TEST(PublicKey, TellsItsParameterSet) {
  for (const ParameterSet& set : AllParameterSets()) {
    PrivateKey key;
    key.params = set;
    key.seeds = SecretBytes(RulesFor(set.tree).SeedSize(set.tree));
    Bytes public_key = PublicKeyOf(key);
    EXPECT_EQ(Must(ParamsOfPublicKey(public_key)).name, set.name);
    public_key.push_back(0);
    EXPECT_FALSE(ParamsOfPublicKey(public_key).ok());
  }
}

TEST(PlainScheme, MatchesAVectorOfEachKindOfLeaf) {
  SKIP_WITHOUT_VECTORS();
  for (const ParameterSet& set : AllParameterSets()) {
    const bool is_smallest = set.tree.height == (set.tree.leaf.scheme == Scheme::kLms ? 5 : 10);
    if (!is_smallest || (kSanitized && CompressionsPerTree(set.tree) > 300'000)) continue;
    const KeyVector vector = KeyVectorsFor(set.name).at(0);
    PrivateKey key;
    key.params = set;
    key.seeds = SecretBytes(vector.seeds);
    key.root =
        PlainSubtree(RulesFor(set.tree).TreeFromSeeds(set.tree, key.seeds), RootOf(set.tree));
    EXPECT_EQ(PublicKeyOf(key), vector.public_key) << vector.source;
  }
}

}  // namespace
}  // namespace keygrove
