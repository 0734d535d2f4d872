#include "signing/key_recipe.h"

#include "tests/support/testing.h"

namespace keygrove {
namespace {

Verification CheckOf(const KeyChoices& choices) {
  return Must(KeyRecipe::For(choices, Order())).order.verification;
}

TEST(KeyRecipe, AChosenCheckTakesThePlaceOfTheDefault) {
  using enum Verification;
  EXPECT_EQ(CheckOf({kSmallSet, "", "", 0, std::nullopt}), kSample);
  EXPECT_EQ(CheckOf({kSmallSet, "", "", 0, kFull}), kFull);
  EXPECT_EQ(CheckOf({kSmallSet, "cnsa2", "", 0, std::nullopt}), kFull);
  EXPECT_EQ(CheckOf({kSmallSet, "cnsa2", "", 0, kSample}), kSample);
}

}  // namespace
}  // namespace keygrove
