#include "base/crypto/pem_text.h"

#include "tests/support/testing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

const std::string kBlock = "-----BEGIN X-----\nYWJj\n-----END X-----\n";

TEST(PemText, LosesIndentsLineEndsAndTheMarksOfJoinedFiles) {
  const std::string pasted = "\xef\xbb\xbf  -----BEGIN X-----\r\n\r\n\tYWJj \r-----END X-----\r\n";
  EXPECT_EQ(AsText(Must(PemText(AsBytes(pasted + pasted))).Reveal()), kBlock + kBlock);
  EXPECT_EQ(AsText(Must(PemText(AsBytes(InUtf16(kBlock, true)))).Reveal()), kBlock);
}

TEST(PemText, NeverPassesOverABlockInAnotherEncoding) {
  for (const std::string& file :
       {kBlock + InUtf16(kBlock, false), InUtf16(kBlock, false) + kBlock + "\n"}) {
    EXPECT_THAT(PemText(AsBytes(file)).status(), IsError(kInvalidArgument, "different encodings"));
  }
}

}  // namespace
}  // namespace keygrove
