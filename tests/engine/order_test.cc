// Which orders are computed twice unless the caller chooses.
#include "engine/order.h"

#include "engine/plans/key_layout.h"
#include "tests/support/keys.h"

namespace keygrove {
namespace {

TEST(DefaultVerification, SamplesOnlyAKeyThatOutlivesAWrongLeaf) {
  for (const char* name :
       {kSmallSet, "XMSSMT-SHA2_20/4_256", "XMSS-BR-SHA2_10_256", "K2SN-MSS_H6"}) {
    EXPECT_EQ(DefaultVerification(OrderFor(Set(name))), Verification::kSample) << name;
  }
  for (const char* name : {"SLH-DSA-SHA2-128f", "MSS-SHA2_H7W3", "GMSS-SHA2_H4W8,H5W2"}) {
    EXPECT_EQ(DefaultVerification(OrderFor(Set(name))), Verification::kFull) << name;
  }
}

TEST(DefaultVerification, IsFullForAnotherFormatAProfileOrGivenSeeds) {
  Order foreign = OrderFor(Set(kSmallSet));
  foreign.in_own_format = false;
  EXPECT_EQ(DefaultVerification(foreign), Verification::kFull);
  Order for_a_rom = OrderFor(Set(kSmallSet));
  for_a_rom.profile = "wolfboot";
  EXPECT_EQ(DefaultVerification(for_a_rom), Verification::kFull);
  EXPECT_EQ(DefaultVerification(SeededOrder(Set(kSmallSet), Bytes(40))), Verification::kFull);
}

TEST(DefaultVerification, TheSecondPassCountsAsWork) {
  Order order = OrderFor(Set("SLH-DSA-SHA2-128f"));
  const double once = CompressionsOf(order);
  order.verification = DefaultVerification(order);
  EXPECT_EQ(CompressionsOf(order), 2 * once);
}

TEST(Order, OnlyAnotherToolsKeyMayLackItsLowerLevels) {
  Order order = OrderFor(Set("XMSSMT-SHA2_20/2_256"));
  order.top_tree_only = true;
  EXPECT_THAT(Validate(order), IsError(absl::StatusCode::kInvalidArgument, "all of its levels"));
  order.in_own_format = false;
  EXPECT_OK(Validate(order));
}

}  // namespace
}  // namespace keygrove
