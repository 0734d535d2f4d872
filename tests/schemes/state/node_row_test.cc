// The shape of a key's row, and the nodes that follow from it.
#include "schemes/state/node_row.h"

#include "tests/support/signing.h"

namespace keygrove {
namespace {

TEST(NodeRow, CoversTheTreeAndCutsTheKeysOwnLeavesIntoAtLeast64Slices) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const int height = 2 + round % 24;
    const LeafIndex first = random() % (1U << height);
    const uint32_t count = 1 + (random() % ((1U << height) - first) >> random() % height);
    NodeRow row;
    for (const NodeId id : RowIds(height, first, first + count - 1)) {
      row.push_back({id, {}});
      const LeafIndex start = FirstLeafUnder(id);
      if (start + LeavesUnder(id) <= first || start >= first + count) continue;
      ASSERT_LE(LeavesUnder(id), std::max(count / 64, 1U));
    }
    ASSERT_TRUE(IsGapless(row));
    ASSERT_EQ(LeavesCovered(row), 1U << height);
    ASSERT_LT(row.size(), kMaxRowNodes);
  }
}

TEST(NodeRow, GrowsToThePlainSchemesNodesAndGivesAllAboveThem) {
  const TreeParams params = {Set(kSmallSet).top().leaf, 8};
  std::mt19937 random(2);
  const TreeSpec tree = TreeRulesFor(params).TreeFromSeeds(params, RandomSeeds(params, random));
  NodeMap all;
  PlainSubtree(tree, RootOf(params), &all);
  NodeRow row;
  for (const uint32_t count : {1, 0, 6, 100, 1000, 1}) GrowRow(FastHasher(), tree, row, count);
  ASSERT_EQ(row.size(), 64);
  EXPECT_EQ(row, PickRow(all, RowIds(params)));
  for (const auto& [id, node] : all) {
    EXPECT_EQ(NodeFromRow(tree, row, id), id.level >= 2 ? node : Node());
  }
}

}  // namespace
}  // namespace keygrove
