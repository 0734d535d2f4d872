#include "keys/sealing/sealed_file.h"

#include "tests/support/testing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

TEST(SealedFile, TheVersion1FixtureOpensAndNoChangeToItDoes) {
  const std::string file = Slurp("tests/fixtures/v1-lms.key.sealed");
  const KeyPair recipient = Must(KeyPair::Read("tests/fixtures/recipient.key", KeyUse::kRecipient));
  const PublicHalf issuer = Must(PublicHalf::Read("tests/fixtures/issuer.pub", KeyUse::kIssuer));
  EXPECT_EQ(AsText(Must(OpenSealedFile(AsBytes(file), recipient, issuer)).content.Reveal()),
            Slurp("tests/fixtures/v1-lms.key"));
  EXPECT_THAT(OpenSealedFile(AsBytes(file), Must(KeyPair::Generate(KeyUse::kRecipient)), issuer),
              IsError(kInvalidArgument, "another recipient"));
  for (size_t at = 0; at < file.size(); ++at) {
    std::string changed = file;
    changed[at] ^= 1;
    ASSERT_FALSE(OpenSealedFile(AsBytes(changed), recipient, issuer).ok()) << at;
    ASSERT_FALSE(OpenSealedFile(AsBytes(file).first(at), recipient, issuer).ok()) << at;
  }
}

}  // namespace
}  // namespace keygrove
