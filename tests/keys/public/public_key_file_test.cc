// Public keys in all their forms, and root certificates.
#include <openssl/x509v3.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/crypto/openssl.h"
#include "client/signing/verifier.h"
#include "keys/public/public_key_file.h"
#include "keys/public/public_key_forms.h"
#include "keys/sealing/key_pair.h"
#include "tests/support/signing.h"
#include "tests/support/vectors.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

PublicKey SomeKey(std::string_view name) {
  const ParameterSet set = Set(name);
  const int n = set.top().leaf.n;
  return {set.top(), set.levels.size(), Bytes(set.top().leaf.scheme == Scheme::kLms ? 16 : n, 0xab),
          NodeFrom(Bytes(n, 0xcd))};
}

absl::StatusOr<PublicKey> Read(std::string_view file, std::string_view scheme = "") {
  const auto readings = DecodePublicKeyFile(AsBytes(file), scheme);
  return readings.ok() ? SoleReading(*readings) : readings.status();
}

std::string As(const PublicKey& key, std::string_view form) {
  return std::string(AsText(Must(EncodePublicKeyAs(key, form))));
}

TEST(PublicKeys, EverySetReadsBackFromEachForm) {
  for (const ParameterSet& set : AllParameterSets()) {
    if (set.stateless) continue;  // slhdsa_test.cc has these.
    const PublicKey key = SomeKey(set.name);
    EXPECT_EQ(ParamsName(key), set.name);
    EXPECT_TRUE(Must(Read(As(key, "der"))) == key && Must(Read(As(key, "pem"))) == key) << set.name;
    EXPECT_EQ(Must(Read(As(key, "raw"), SchemeName(key))), key);
    EXPECT_EQ(Must(Read(As(key, "hex"), SchemeName(key))), key);
    EXPECT_FALSE(Read(As(key, "raw") + '\0', SchemeName(key)).ok());
  }
  EXPECT_EQ(Must(Read(As(SomeKey(kSmallSet), "bare"))), SomeKey(kSmallSet));
  EXPECT_THAT(EncodePublicKeyAs(SomeKey(kSmallHss), "bare"),
              IsError(kInvalidArgument, "single LMS"));
  EXPECT_THAT(As(SomeKey(kSmallSet), "c"),
              testing::HasSubstr("public_key[52] = {\n    0x00, 0x00, 0x00, 0x01,"));
}

TEST(PublicKeys, ARawXmssKeyThatCouldBeXmssMtAsksForTheScheme) {
  EXPECT_THAT(Read(As(SomeKey("XMSS-SHA2_10_256"), "raw")),
              IsError(kInvalidArgument, "XMSS-SHA2_10_256 or XMSSMT-SHA2_20/2_256"));
  EXPECT_EQ(ParamsName(Must(Read(As(SomeKey("XMSS-SHA2_10_192"), "raw")))), "XMSS-SHA2_10_192");
}

TEST(PublicKeys, TextIsReadAsPeopleSaveIt) {
  const PublicKey key = SomeKey(kSmallHss);
  const std::string pem = As(key, "pem");
  const std::string hex = As(key, "hex");
  const std::string other =
      ToPem("PUBLIC KEY", Must(KeyPair::Generate(KeyUse::kTls)).public_half().der());
  for (const std::string& text :
       {absl::StrReplaceAll(pem, {{"\n", "\r\n"}}), "\xef\xbb\xbf" + pem, InUtf16(pem, false),
        "Our key:\n\n" + pem + "\nThanks\n",
        "key: |\n  " + absl::StrReplaceAll(pem, {{"\n", "\n  "}}), pem.substr(0, pem.size() - 1),
        pem + other, absl::AsciiStrToUpper(hex), "0x" + hex,
        absl::StrReplaceAll(hex, {{"ab", "ab "}, {"cd", "cd:"}}), "\xef\xbb\xbf" + hex + "\r\n",
        InUtf16(hex, true)}) {
    const absl::StatusOr<PublicKey> read = Read(text);
    EXPECT_TRUE(read.ok() && *read == key) << text << read.status();
  }
  EXPECT_THAT(Read(other + pem), IsError(kInvalidArgument, "not for XMSS, LMS or SLH-DSA"));
  EXPECT_THAT(Read(other), IsError(kInvalidArgument, "not for XMSS, LMS or SLH-DSA"));
  EXPECT_THAT(Read(pem.substr(0, 60)), IsError(kInvalidArgument, "damaged"));
  EXPECT_THAT(Read(""), IsError(kInvalidArgument, "no XMSS, LMS or SLH-DSA public key"));
}

std::string Der(char tag, const std::string& content) {
  return std::string{tag, static_cast<char>(content.size())} + content;
}

std::string KeyInfo(std::string_view identifier, const std::string& parameters,
                    const std::string& key) {
  const std::string algorithm = Der(6, std::string(AsText(FromHex(identifier)))) + parameters;
  return Der(0x30, Der(0x30, algorithm) + Der(3, '\0' + key));
}

TEST(PublicKeys, DerIsRfc9802sAndOlderFormsAreRead) {
  constexpr std::string_view kHss = "2a864886f70d0109100311";
  const PublicKey lms = SomeKey(kSmallSet);
  const PublicKey xmss = SomeKey("XMSS-SHA2_10_256");
  const PublicKey mt = SomeKey("XMSSMT-SHA2_20/2_256");
  EXPECT_EQ(As(lms, "der"), KeyInfo(kHss, "", As(lms, "raw")));
  EXPECT_EQ(As(xmss, "der"), KeyInfo("2b06010505070622", "", As(xmss, "raw")));
  EXPECT_EQ(As(mt, "der"), KeyInfo("2b06010505070623", "", As(mt, "raw")));
  EXPECT_EQ(Must(Read(KeyInfo(kHss, Der(5, ""), As(lms, "bare")))), lms);
  EXPECT_EQ(Must(Read(KeyInfo("04007f000f01010d00", "", Der(4, As(xmss, "raw"))))), xmss);
  EXPECT_EQ(Must(Read(KeyInfo("04007f000f01010e00", Der(5, ""), Der(4, As(mt, "raw"))))), mt);
  EXPECT_THAT(Read(KeyInfo(kHss, "", As(xmss, "raw"))), IsError(kInvalidArgument, "do not fit"));
}

TEST(PublicKeys, EveryThirdPartyFileOpensWithItsParameters) {
  SKIP_WITHOUT_VECTORS();
  const std::vector<Fields> files = ReadVectors("files/index.jsonl");
  ASSERT_FALSE(files.empty());
  for (const Fields& file : files) {
    const PublicKey key =
        Must(Read(Slurp(SharedPath("vectors/files/" + file.at("file"))), file.at("scheme")));
    EXPECT_EQ(ParamsName(key), file.at("params"));
    EXPECT_EQ(ToHex(EncodePublicKey(key)), file.at("public_key"));
  }
}

}  // namespace
}  // namespace keygrove
