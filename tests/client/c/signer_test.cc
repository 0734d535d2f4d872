// What keygrove.h does for a caller that uses it rightly.
#include "tests/client/c/c_api.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/program/process.h"
#include "schemes/lms/wire.h"

namespace keygrove {
namespace {

Bytes Exported(const CKey& key, const char* form) {
  size_t size = 0;
  EXPECT_EQ(keygrove_public_key_export(key.get(), form, nullptr, 0, &size),
            KEYGROVE_BUFFER_TOO_SMALL);
  Bytes bytes(size);
  EXPECT_THAT(keygrove_public_key_export(key.get(), form, bytes.data(), size, &size), Works());
  EXPECT_EQ(size, bytes.size());
  return bytes;
}

CKey Decoded(ByteView bytes, const char* kind) {
  keygrove_public_key* key = nullptr;
  EXPECT_THAT(keygrove_public_key_decode(bytes.data(), bytes.size(), kind, &key), Works());
  return CKey(key);
}

TEST_F(CApi, HasTheProgramsVersion) { EXPECT_EQ(keygrove_version(), kVersion); }

struct SchemeCase {
  const char* params;
  const char* scheme;
  int security_bits;
  uint64_t signatures;
};

class CApiScheme : public CApi, public testing::WithParamInterface<SchemeCase> {};

TEST_P(CApiScheme, GeneratesSignsAndVerifies) {
  if (kSanitized && std::string_view(GetParam().scheme) == "xmss") {
    GTEST_SKIP() << "too slow under the sanitizers, which see the same code with XMSS^MT";
  }
  Generate(GetParam().params);
  EXPECT_STREQ(keygrove_public_key_scheme(public_key.get()), GetParam().scheme);
  EXPECT_EQ(keygrove_public_key_security_bits(public_key.get()), GetParam().security_bits);
  const CSigner signer = Open();
  EXPECT_EQ(Remaining(signer), GetParam().signatures);
  Bytes signature = Sign(signer, "firmware");
  EXPECT_EQ(signature.size(), keygrove_signer_signature_size(signer.get()));
  EXPECT_EQ(IndexIn(signature, "firmware"), 0);
  for (const char* form : {"raw", "hex", "der", "pem"}) {
    public_key = Decoded(Exported(public_key, form), GetParam().params);
    EXPECT_THAT(Verify("firmware", signature), Works());
  }
  EXPECT_THAT(Verify("malware", signature), Fails(KEYGROVE_INVALID_SIGNATURE, "invalid"));
  signature.back() ^= 1;
  EXPECT_EQ(Verify("firmware", signature), KEYGROVE_INVALID_SIGNATURE);
}

constexpr char kTwoLevels[] =
    "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W1,LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W2";

INSTANTIATE_TEST_SUITE_P(
    , CApiScheme,
    testing::Values(SchemeCase{kSmallSet, "lms", 192, 32}, SchemeCase{kTwoLevels, "hss", 256, 1024},
                    SchemeCase{"XMSS-SHA2_10_256", "xmss", 256, 1024},
                    SchemeCase{"XMSSMT-SHA2_20/4_192", "xmssmt", 192, 1 << 20},
                    SchemeCase{"SLH-DSA-SHAKE-192f", "slh-dsa", 192, UINT64_MAX}),
    [](const auto& each) { return Identifier(each.param.params); });

TEST_F(CApi, ARawXmssKeyVerifiesWithoutItsSchemeButHasNoDer) {
  Generate("XMSSMT-SHA2_20/4_256");
  const Bytes signature = Sign(Open(), "m");
  const Bytes raw = Exported(public_key, "raw");
  public_key = Decoded(raw, nullptr);
  EXPECT_THAT(Verify("m", signature), Works());
  EXPECT_STREQ(keygrove_public_key_params(public_key.get()), "");
  size_t size = 0;
  EXPECT_THAT(keygrove_public_key_export(public_key.get(), "der", nullptr, 0, &size),
              Fails(KEYGROVE_BAD_INPUT, "kind"));
  EXPECT_STREQ(keygrove_public_key_params(Decoded(raw, "xmssmt").get()), "XMSSMT-SHA2_20/4_256");
  keygrove_public_key* key = nullptr;
  for (const char* other : {"lms", "XMSSMT-SHA2_20/2_256", "nothing"}) {
    EXPECT_EQ(keygrove_public_key_decode(raw.data(), raw.size(), other, &key), KEYGROVE_BAD_INPUT);
  }
}

TEST_F(CApi, OnlyTheKindHssRefusesABareSignature) {
  Generate();
  const Bytes bare = ToBytes(WithoutHssCount(Sign(Open(), "m")));
  EXPECT_THAT(Verify("m", bare), Works());
  public_key = Decoded(Exported(public_key, "raw"), "hss");
  EXPECT_EQ(Verify("m", bare), KEYGROVE_INVALID_SIGNATURE);
}

TEST_F(CApi, PiecesAreTheSameMessageAndAreReadOnce) {
  Generate();
  Pieces pieces;
  ASSERT_THAT(pieces.Sign(Open()), Works());
  EXPECT_THAT(Verify(pieces.message, pieces.signature), Works());
  EXPECT_THAT(keygrove_verify_pieces(public_key.get(), Pieces::Read, &pieces, nullptr,
                                     pieces.signature.data(), pieces.signature.size()),
              Works());
  EXPECT_EQ(pieces.passes, 2);
}

TEST_F(CApi, ACancelledMessageSpendsNothingAndIsNotCalledInvalid) {
  Generate();
  const CSigner signer = Open();
  Pieces pieces = {.on_read = [] { return false; }};
  EXPECT_EQ(pieces.Sign(signer), KEYGROVE_CANCELLED);
  const Bytes signature = Sign(signer, pieces.message);
  EXPECT_EQ(IndexIn(signature, pieces.message), 0);
  EXPECT_EQ(keygrove_verify_pieces(public_key.get(), Pieces::Read, &pieces, nullptr,
                                   signature.data(), signature.size()),
            KEYGROVE_CANCELLED);
}

TEST_F(CApi, EachIndexIsOnDiskBeforeItsSignatureAndTheLastEndsTheKey) {
  Generate();
  const CSigner signer = Open();
  for (uint64_t index = 0; index < 32; ++index) {
    EXPECT_EQ(IndexIn(Sign(signer, "m"), "m"), index);
    EXPECT_EQ(SpentOnDisk(), index + 1);
  }
  EXPECT_EQ(Remaining(signer), 0);
  Bytes signature;
  EXPECT_THAT(TrySign(signer, "m", signature), Fails(KEYGROVE_EXHAUSTED, "no signatures left"));
}

TEST_F(CApi, ReservedIndexesThatAreNotUsedAreSkipped) {
  Generate();
  CSigner signer = Open();
  ASSERT_THAT(keygrove_signer_reserve(signer.get(), 10), Works());
  EXPECT_EQ(SpentOnDisk(), 10);
  EXPECT_EQ(IndexIn(Sign(signer, "m"), "m"), 0);
  EXPECT_EQ(Remaining(signer), 31);
  signer.reset();
  EXPECT_EQ(IndexIn(Sign(Open(), "m"), "m"), 10);
}

TEST_F(CApi, ACountPast64BitsIsTheLargest) {
  std::string params = kSmallSet;
  for (int level = 1; level < 7; ++level) params += std::string(",") + kMediumSet;
  if (kSanitized) GTEST_SKIP() << "too slow under the sanitizers";
  Generate(params.c_str());
  EXPECT_EQ(Remaining(Open()), UINT64_MAX);
}

TEST_F(CApi, APassphraseIsNeededAlsoWhileTheKeyIsOpen) {
  auto locking = Cleared<keygrove_generate_options>();
  locking.passphrase = "right";
  locking.passphrase_size = 5;
  Generate(kSmallSet, &locking);
  auto options = Cleared<keygrove_open_options>();
  options.passphrase = "right";
  options.passphrase_size = 5;
  const CSigner signer = Open(&options);
  EXPECT_THAT(Verify("m", Sign(signer, "m")), Works());
  EXPECT_THAT(TryOpen(path, options), Works());
  options.passphrase = "wrong";
  EXPECT_THAT(TryOpen(path, options), Fails(KEYGROVE_BAD_INPUT, "passphrase is wrong"));
  EXPECT_EQ(TryOpen(path, Cleared<keygrove_open_options>()), KEYGROVE_NEEDS_PASSPHRASE);
}

TEST_F(CApi, ABoundKeyNeedsItsMarkAndAnOlderCopyIsRefused) {
  const std::string marks = folder / "marks";
  auto binding = Cleared<keygrove_generate_options>();
  binding.state_dir = marks.c_str();
  Generate(kSmallSet, &binding);
  const std::string backup = Slurp(path);
  auto options = Cleared<keygrove_open_options>();
  EXPECT_THAT(TryOpen(path, options), Fails(KEYGROVE_UNSAFE_STATE, "bound"));
  options.state_dir = marks.c_str();
  Sign(Open(&options), "m");
  Spit(path, backup);
  Bytes signature;
  EXPECT_THAT(TrySign(Open(&options), "m", signature), Fails(KEYGROVE_UNSAFE_STATE, "older copy"));
}

TEST_F(CApi, ANewKeyIsPrivateAndReplacesNothing) {
  Generate();
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms{0600});
  const std::string before = Slurp(path);
  EXPECT_THAT(keygrove_generate(kEndlessSet, path.c_str(), nullptr, nullptr),
              Fails(KEYGROVE_BAD_INPUT, "never overwritten"));
  EXPECT_EQ(Slurp(path), before);
  EXPECT_EQ(keygrove_generate(kEndlessSet, (folder / "none/a.key").c_str(), nullptr, nullptr),
            KEYGROVE_BAD_INPUT);
}

TEST_F(CApi, ProgressRisesToOneAndCancellingLeavesNoFile) {
  std::vector<double> fractions;
  auto options = Cleared<keygrove_generate_options>();
  options.user = &fractions;
  options.threads = 1;
  options.progress = [](void* user, double fraction) {
    static_cast<std::vector<double>*>(user)->push_back(fraction);
    return fraction > 0 ? 1 : 0;
  };
  EXPECT_EQ(keygrove_generate(kEndlessSet, path.c_str(), &options, nullptr), KEYGROVE_CANCELLED);
  EXPECT_THAT(NamesIn(folder.path()), testing::IsEmpty());

  fractions.clear();
  options.progress = [](void* user, double fraction) {
    static_cast<std::vector<double>*>(user)->push_back(fraction);
    return 0;
  };
  Generate(kSmallSet, &options);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_EQ(fractions.front(), 0);
  EXPECT_EQ(fractions.back(), 1);
}

}  // namespace
}  // namespace keygrove
