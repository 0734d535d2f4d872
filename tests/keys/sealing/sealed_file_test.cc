#include "keys/sealing/sealed_file.h"

#include "base/cause.h"
#include "keys/sealing/seal.h"
#include "tests/support/testing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

// The parameter is the trailer's version.
class SealedFixture : public testing::TestWithParam<int> {
 protected:
  const std::string file_ = Slurp(absl::StrCat("tests/fixtures/v", GetParam(), "-lms.key.sealed"));
  const KeyPair recipient_ =
      Must(KeyPair::Read("tests/fixtures/recipient.key", KeyUse::kRecipient));
  const PublicHalf issuer_ = Must(PublicHalf::Read("tests/fixtures/issuer.pub", KeyUse::kIssuer));
};

INSTANTIATE_TEST_SUITE_P(, SealedFixture, testing::Values(1, 2, 3));

TEST_P(SealedFixture, ItOpensAndNoChangeToItDoes) {
  const Trust trust = Trust::Named({issuer_});
  const OpenedFile opened = Must(OpenSealedFile(AsBytes(file_), recipient_, trust));
  EXPECT_EQ(AsText(opened.content.Reveal()), Slurp("tests/fixtures/v1-lms.key"));
  EXPECT_EQ(opened.issuer, issuer_.fingerprint());
  EXPECT_THAT(OpenSealedFile(AsBytes(file_), Must(KeyPair::Generate(KeyUse::kRecipient)), trust),
              IsError(kInvalidArgument, "another recipient"));
  for (size_t at = 0; at < file_.size(); ++at) {
    std::string changed = file_;
    changed[at] ^= 1;
    ASSERT_FALSE(OpenSealedFile(AsBytes(changed), recipient_, trust).ok()) << at;
    ASSERT_FALSE(OpenSealedFile(AsBytes(file_).first(at), recipient_, trust).ok()) << at;
  }
}

TEST_P(SealedFixture, OneOfSeveralIssuersWillDoButNoneWillNot) {
  const PublicHalf other = Must(KeyPair::Generate(KeyUse::kIssuer)).public_half();
  const SealedFile sealed = Must(ParseSealedFile(AsBytes(file_)));
  EXPECT_EQ(Must(CheckOrigin(sealed, Trust::Named({other, issuer_}))), issuer_.fingerprint());
  EXPECT_EQ(CheckOrigin(sealed, Trust::Named({other})).status().code(), kDataLoss);
  EXPECT_TRUE(HasCause(CheckOrigin(sealed, Trust()).status(), Cause::kNeedsTrust));
  EXPECT_EQ(Must(CheckOrigin(sealed, Trust::Anyone())), "");
}

TEST(SealedTogether, EachFileVerifiesAloneAndNoneWithAnothersTrailerOrPath) {
  const std::optional<KeyPair> issuer = Must(KeyPair::Generate(KeyUse::kIssuer));
  const Trust trust = Trust::Named({issuer->public_half()});
  const Sealer sealer =
      Must(Sealer::For(Must(KeyPair::Generate(KeyUse::kRecipient)).public_half()));
  std::vector<Bytes> envelopes;
  for (size_t count = 1; count <= 9; ++count) {
    envelopes.push_back(Must(sealer.Seal(Bytes(count))));
    std::vector<EnvelopeAndOrigin> files;
    files.reserve(count);
    for (const Bytes& envelope : envelopes) {
      files.push_back({envelope, {"recipient", Bytes(8), ".key"}});
    }
    const std::vector<Bytes> trailers = Must(MakeTrailers(files, issuer));
    for (size_t i = 0; i < count; ++i) {
      const Bytes file = Join({envelopes[i], trailers[i]});
      const SealedFile sealed = Must(ParseSealedFile(file));
      EXPECT_OK(CheckOrigin(sealed, trust).status());
      if (count == 1) continue;
      const Bytes mixed = Join({envelopes[i], trailers[(i + 1) % count]});
      const SealedFile other = Must(ParseSealedFile(mixed));
      EXPECT_EQ(other.signature, sealed.signature);
      EXPECT_EQ(CheckOrigin(other, trust).status().code(), kDataLoss);
      SealedFile changed = sealed;
      changed.path.resize(sealed.path.size() - 32);
      EXPECT_EQ(CheckOrigin(changed, trust).status().code(), kDataLoss);
    }
  }
}

}  // namespace
}  // namespace keygrove
