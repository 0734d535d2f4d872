// Keys signed with to their last index, and the work that each signature takes.
#include <openssl/evp.h>

#include <algorithm>
#include <numeric>

#include "tests/support/signing.h"

namespace {
thread_local uint64_t hashes = 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's --wrap
// chooses these names. Every hash of the plain schemes starts with this call.
extern "C" int __real_EVP_MD_CTX_copy_ex(EVP_MD_CTX*, const EVP_MD_CTX*);
extern "C" int __wrap_EVP_MD_CTX_copy_ex(EVP_MD_CTX* context, const EVP_MD_CTX* fresh) {
  ++hashes;
  return __real_EVP_MD_CTX_copy_ex(context, fresh);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace keygrove {
namespace {

using enum absl::StatusCode;

constexpr char kH5[] = "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4";
constexpr char kH10[] = "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W2";
constexpr char kXmssMt[] = "XMSSMT-SHA2_20/4_256";

std::string Hss(const std::vector<std::string>& levels) {
  return std::accumulate(levels.begin() + 1, levels.end(), levels[0],
                         [](const std::string& a, const std::string& b) { return a + "," + b; });
}

void ExpectSignsToItsEnd(PrivateKey key) {
  ASSERT_TRUE(SignsInTurn(key, (key.range.end - key.next_index).Low64()));
  EXPECT_THAT(Sign(FastHasher(), key, MessageIn({})), IsError(kOutOfRange, "no signatures left"));
  EXPECT_EQ(Reloaded(key).next_index, key.range.end);
}

TEST(WholeLife, LmsSignsWithEveryIndexAndThenRefuses) {
  ExpectSignsToItsEnd(NewKey(kH5));
  ExpectSignsToItsEnd(NewKey(kH10));
}

TEST(WholeLife, AKeyWithoutRowsDoesToo) {
  ExpectSignsToItsEnd(WithoutRows(NewKey(kH10)));
  ExpectSignsToItsEnd(WithoutRows(NewKey(kSmallHss)));
}

TEST(WholeLife, XmssDoesForSmallAndLargeK) {
  for (int k = 2; k <= 10; k += FullRun() ? 1 : 7) {
    Order order = OrderFor(Set("XMSS-SHA2_10_256"));
    order.bds_k = k;
    ExpectSignsToItsEnd(KeyFrom(std::move(order)));
  }
}

TEST(WholeLife, HssDoesWithEqualAndWithMixedLevels) {
  ExpectSignsToItsEnd(NewKey(Hss({kH5, kH5})));
  const std::string mixed =
      Hss({"LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2", "LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W1"});
  ExpectSignsToItsEnd(FullRun() ? NewKey(mixed) : KeyAt(mixed, 28 << 10));
}

TEST(WholeLife, XmssMtCrossesEveryLayersBoundariesAndReachesItsLastIndex) {
  PrivateKey key = NewKey(kXmssMt);
  EXPECT_TRUE(SignsInTurn(key, 1100));
  // From there, the trees that follow on the two lowest layers grow signature by signature.
  key = KeyAt(kXmssMt, (1 << 15) - 1024);
  EXPECT_TRUE(SignsInTurn(key, 1100));
  ExpectSignsToItsEnd(KeyAt(kXmssMt, (1 << 20) - 70));
}

TEST(FullWholeLife, XmssMtGrowsAFollowingTreeOnEveryLayer) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  PrivateKey key = NewKey(kXmssMt);
  EXPECT_TRUE(SignsInTurn(key, (1 << 16) + 100));
}

TEST(WholeLife, SectorsTogetherUseEachIndexOnce) {
  for (const auto& [params, count] : {std::pair<std::string, uint32_t>(kH5, 5),
                                      {kH5, 32},
                                      {kH10, 7},
                                      {"XMSS-SHA2_10_192", 3},
                                      {kSmallHss, 3}}) {
    Order order = OrderFor(Set(params));
    order.sectors = count;
    const Keys keys = Must(GenerateAll(SharedEngine(), std::move(order)));
    ASSERT_EQ(keys[0]->sectors.size(), count);
    SignatureIndex next;
    for (const PrivateKey& sector : keys[0]->sectors) {
      EXPECT_EQ(sector.public_key, keys[0]->key().public_key);
      EXPECT_EQ(sector.range.first, std::exchange(next, sector.range.end));
      const int below = sector.params.HeightFrom(1);
      EXPECT_EQ(sector.range.first >> below << below, sector.range.first) << "shares a top leaf";
      ExpectSignsToItsEnd(Reloaded(sector));
    }
    EXPECT_EQ(next, SignatureCount(Set(params)));
  }
}

TEST(WholeLife, IndexesPast32And64BitsWork) {
  PrivateKey key = KeyAt("XMSSMT-SHA2_40/8_192", (uint64_t{1} << 32) - 3);
  EXPECT_TRUE(SignsInTurn(key, 40));
  ExpectSignsToItsEnd(KeyAt("XMSSMT-SHA2_60/12_192", (uint64_t{1} << 60) - 3));
  const std::string eight_levels = Hss(std::vector<std::string>(8, kMediumSet));
  key = KeyAt(eight_levels, (SignatureIndex(1) << 64) - 2);
  EXPECT_TRUE(SignsInTurn(key, 4));
  EXPECT_EQ(key.next_index.ToDecimal(), "18446744073709551618");
  ExpectSignsToItsEnd(KeyAt(eight_levels, (SignatureIndex(1) << 80) - 2));
}

uint64_t HashesOfALeaf(const PrivateKey& key) {
  hashes = 0;
  PlainSubtree(TreeRulesFor(key.params.top()).TreeFromSeeds(key.params.top(), key.seeds), {0, 0});
  return hashes;
}

TEST(Work, LoadingAndTheFirstSignatureTakeAtMostHLeaves) {
  for (const std::string& params : {std::string(kH5), std::string(kMediumSet), Hss({kH10, kH10}),
                                    std::string("XMSS-SHA2_10_256"), std::string(kXmssMt)}) {
    for (const uint64_t index : {0, 15}) {
      const std::string file = FileOf(KeyAt(params, index));
      hashes = 0;
      PrivateKey key = Must(DecodeKeyFile(AsBytes(file))).key;
      Must(Sign(PlainHasher(), key, MessageIn({})));
      const uint64_t spent = hashes;
      EXPECT_GE(spent, HashesOfALeaf(key));
      EXPECT_LE(spent, key.params.HeightFrom(0) * HashesOfALeaf(key)) << params;
    }
  }
}

TEST(Work, NoSignatureTakesOverFiveTimesTheMean) {
  // Each run crosses a boundary of every level.
  for (const auto& [params, first] :
       {std::pair<std::string, uint64_t>(kXmssMt, (1 << 15) - 1024), {Hss({kH10, kH10}), 0}}) {
    PrivateKey key = KeyAt(params, first);
    std::vector<uint64_t> costs(2100);
    for (uint64_t& cost : costs) {
      hashes = 0;
      Must(Sign(PlainHasher(), key, MessageIn({})));
      cost = hashes;
    }
    const uint64_t mean = std::reduce(costs.begin(), costs.end()) / costs.size();
    EXPECT_LE(std::ranges::max(costs), 5 * mean) << params;
    RecordProperty(Identifier(params), std::to_string(100 * std::ranges::max(costs) / mean) + "%");
  }
}

TEST(WholeLife, EachExperimentalSchemeSignsWithEveryIndexAndThenRefuses) {
  for (const char* params : {"XMSS-BR-SHA2_10_256", "XMSS-C520-SHA2_10_256", "MSS-SHA2_H7W3",
                             "GMSS-SHA2_H4W8,H5W2", "GMSS-SHA2_H4W2,H4W3,H4W2", "K2SN-MSS_H6"}) {
    ExpectSignsToItsEnd(NewKey(params));
  }
}

TEST(Work, NoGmssSignatureTakesOverThreeTimesTheMean) {
  // The first has a top layer whose every step outweighs sixty of the bottom's leaves.
  for (const auto& [params, count] : {std::pair("GMSS-SHA2_H10W8,H4W4", 300),
                                      {"GMSS-SHA2_H4W4,H6W3,H4W2", 2100},
                                      {"GMSS-SHA2_H4W4,H10W2", 2100}}) {
    PrivateKey key = NewKey(params);
    std::vector<uint64_t> costs(count);
    for (uint64_t& cost : costs) {
      hashes = 0;
      Must(Sign(PlainHasher(), key, MessageIn({})));
      cost = hashes;
      key = Reloaded(key);
    }
    const uint64_t mean = std::reduce(costs.begin(), costs.end()) / costs.size();
    EXPECT_LE(std::ranges::max(costs), 3 * mean) << params;
  }
}

// Its leaves cost nothing, so the traversal can be run from every start.
class LeafCounter final : public Hasher {
 public:
  static Node ValueOf(LeafIndex leaf) { return NodeFrom(BigEndian(leaf, 4)); }

  std::vector<Node> Leaves(const TreeSpec&, absl::Span<const LeafIndex> leaves) const override {
    count += leaves.size();
    ++calls;
    std::vector<Node> nodes(leaves.size());
    std::ranges::transform(leaves, nodes.begin(), ValueOf);
    return nodes;
  }

  uint32_t LeavesAtOnce(const LeafParams&) const override { return at_once; }

  uint32_t at_once = 1;
  mutable size_t count = 0;
  mutable size_t calls = 0;
};

NodeMap AllNodes(const TreeSpec& tree) {
  NodeMap all;
  for (uint32_t level = 0; level <= RootOf(tree.params).level; ++level) {
    for (NodeId id = {level, 0}; IsWithin(id, RootOf(tree.params)); ++id.index) {
      all[id] = level == 0 ? LeafCounter::ValueOf(id.index)
                           : TreeRulesFor(tree.params)
                                 .Parent(tree, id, all[{level - 1, 2 * id.index}],
                                         all[{level - 1, 2 * id.index + 1}]);
    }
  }
  return all;
}

void ExpectTraversalWithinBounds(const TreeSpec& tree, const NodeMap& all, int k, LeafIndex start,
                                 bool has_row) {
  const int height = tree.params.height;
  const LeafCounter counter;
  BdsState state = {k, PickNodes(all, BdsLayout(height, k, start)), {}};
  if (has_row) state.row = PickRow(all, RowIds(tree.params));
  const int treehash_levels = std::max(height - std::max(k, has_row ? kRowDepth : 0), 0);
  for (LeafIndex leaf = start; leaf + 1 < 1U << height; ++leaf) {
    counter.count = 0;
    state.known_leaves.clear();  // As after loading.
    StepTraversal(counter, tree, state, leaf, LeafCounter::ValueOf(leaf));
    ASSERT_TRUE(AuthenticationPath(state.nodes, height, leaf + 1) ==
                    AuthenticationPath(all, height, leaf + 1) &&
                std::cmp_less_equal(counter.count, (treehash_levels + 1) / 2) &&
                std::cmp_less_equal(state.nodes.size(), 3 * height + (1 << k)))
        << "H " << height << ", K " << k << ", from " << start << ", at " << leaf;
  }
}

TEST(Work, ASignerInMemoryRemembersLeavesWithinALimit) {
  for (const auto& [height, most_leaves] :
       {std::pair(10, 1U << 10), {15, 1U << 15}, {17, 3U << 17}}) {
    const TreeSpec tree = {{Set(kSmallSet).top().leaf, height}, {}, Bytes(16)};
    const NodeMap all = AllNodes(tree);
    const LeafCounter counter;
    BdsState state = {3, PickNodes(all, BdsLayout(height, 3, 0)), {}};
    for (LeafIndex leaf = 0; leaf + 1 < 1U << height; ++leaf) {
      StepTraversal(counter, tree, state, leaf, LeafCounter::ValueOf(leaf));
      ASSERT_TRUE(AuthenticationPath(state.nodes, height, leaf + 1) ==
                  AuthenticationPath(all, height, leaf + 1));
      ASSERT_LE(state.known_leaves.size(), 1U << 14);
    }
    EXPECT_LE(counter.count, most_leaves) << "H " << height;
  }
}

TEST(Work, ASignerThatLastsLearnsWholeVectorsOfLeavesAndNoneTwice) {
  constexpr int kHeight = 12;
  const TreeSpec tree = {{Set(kSmallSet).top().leaf, kHeight}, {}, Bytes(16)};
  const NodeMap all = AllNodes(tree);
  LeafCounter counter;
  counter.at_once = 16;
  BdsState state = {2, PickNodes(all, BdsLayout(kHeight, 2, 0)), {}};
  for (LeafIndex leaf = 0; leaf + 1 < 1U << kHeight; ++leaf) {
    StepTraversal(counter, tree, state, leaf, LeafCounter::ValueOf(leaf));
    ASSERT_TRUE(AuthenticationPath(state.nodes, kHeight, leaf + 1) ==
                AuthenticationPath(all, kHeight, leaf + 1));
    ASSERT_TRUE(leaf > 1 || counter.count < kHeight) << "a short-lived signer has looked ahead";
  }
  // The first few come singly, and again with their blocks.
  EXPECT_LE(counter.count, (1U << kHeight) + 2 * counter.at_once);
  EXPECT_GT(counter.count / counter.calls, 12);
}

TEST(Work, TheTraversalKeepsThePapersBoundsFromAnyStart) {
  std::mt19937 random(1);
  for (const int height : {5, 6, 7, 8, 11, 15, 16}) {
    if (height > 11 && !FullRun()) break;
    const TreeSpec tree = {{Set(kSmallSet).top().leaf, height}, {}, Bytes(16)};
    const NodeMap all = AllNodes(tree);
    for (int k = 2; k <= (height <= 11 ? height : 3); ++k) {
      for (LeafIndex start = 0; start < 1U << height;
           start += height <= 7 ? 1 : 1 + random() % (1U << (height - 1))) {
        for (const bool has_row : {false, true})
          ExpectTraversalWithinBounds(tree, all, k, start, has_row);
      }
    }
    NodeMap grown;
    for (int leaf = 0; leaf < 1 << height; ++leaf) GrowTree(LeafCounter(), tree, 3, grown);
    EXPECT_TRUE(grown == PickNodes(all, BdsLayout(height, 3, 0)));
  }
}

TEST(Bds, TheFirstStateHoldsThePapersNodes) {
  EXPECT_THAT(BdsLayout(5, 3, 0),
              testing::UnorderedElementsAreArray(std::vector<NodeId>{{5, 0},  // The root.
                                                                     {0, 1},
                                                                     {1, 1},
                                                                     {2, 1},
                                                                     {3, 1},
                                                                     {4, 1},  // The path.
                                                                     {0, 3},
                                                                     {1, 3},  // Treehash.
                                                                     {2, 3},
                                                                     {2, 5},
                                                                     {2, 7},
                                                                     {3, 3}}));  // Retained.
}

TEST(Bds, KMustFitTheTree) {
  EXPECT_OK(ValidateBdsK(5, 5));
  EXPECT_THAT(ValidateBdsK(6, 5), IsError(absl::StatusCode::kInvalidArgument, "takes 2 to 5"));
  EXPECT_THAT(ValidateBdsK(1, 20), IsError(absl::StatusCode::kInvalidArgument, "takes 2 to 14"));
}

}  // namespace
}  // namespace keygrove
