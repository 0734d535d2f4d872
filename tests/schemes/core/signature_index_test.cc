#include "schemes/core/signature_index.h"

#include "tests/support/testing.h"

namespace keygrove {
namespace {

TEST(SignatureIndex, TakesDecimalDigitsOnly) {
  EXPECT_EQ(Must(SignatureIndex::FromDecimal("018446744073709551616")), SignatureIndex(1) << 64);
  for (const std::string& text :
       {std::string("-1"), std::string("1e3"), std::string(), std::string(63, '9')}) {
    EXPECT_FALSE(SignatureIndex::FromDecimal(text).ok()) << text;
  }
}

}  // namespace
}  // namespace keygrove
