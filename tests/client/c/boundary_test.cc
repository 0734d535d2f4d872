// keygrove.h with null, empty and oversized arguments: each gives an error, and spends no index.
#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <string>

#include "tests/client/c/c_api.h"

namespace keygrove {
namespace {

auto IsBad(const char* text) { return Fails(KEYGROVE_BAD_INPUT, text); }

class CArguments : public CApi {
 protected:
  void SetUp() override {
    Generate();
    signer = Open();
    signature = Sign(signer, "m");
  }
  void TearDown() override { EXPECT_EQ(SpentOnDisk(), spent); }

  keygrove_status SignWith(const void* message, size_t message_size,
                           const keygrove_message_options* options = nullptr) {
    return keygrove_sign(signer.get(), message, message_size, options, signature.data(),
                         signature.size(), &size);
  }

  CSigner signer;
  Bytes signature;
  uint64_t spent = 1;
  size_t size = 0;
  keygrove_public_key* key = nullptr;
  keygrove_signer* other = nullptr;
};

TEST_F(CArguments, NullHandles) {
  uint64_t count = 1;
  Pieces pieces;
  keygrove_public_key_free(nullptr);
  keygrove_signer_close(nullptr);
  EXPECT_STREQ(keygrove_public_key_scheme(nullptr), "");
  EXPECT_STREQ(keygrove_public_key_params(nullptr), "");
  EXPECT_EQ(keygrove_public_key_security_bits(nullptr), 0);
  EXPECT_EQ(keygrove_signer_signature_size(nullptr), 0);
  EXPECT_THAT(keygrove_public_key_export(nullptr, "raw", nullptr, 0, &size), IsBad("`key`"));
  EXPECT_THAT(keygrove_verify(nullptr, "m", 1, nullptr, "s", 1), IsBad("`key`"));
  EXPECT_THAT(keygrove_verify_pieces(nullptr, Pieces::Read, &pieces, nullptr, "s", 1),
              IsBad("`key`"));
  EXPECT_THAT(keygrove_signer_public_key(nullptr, &key), IsBad("`signer`"));
  EXPECT_THAT(keygrove_signer_remaining(nullptr, &count), IsBad("`signer`"));
  EXPECT_EQ(count, 0);
  EXPECT_THAT(keygrove_signer_reserve(nullptr, 1), IsBad("`signer`"));
  EXPECT_THAT(TrySign(nullptr, "m", signature), IsBad("`signer`"));
  EXPECT_THAT(pieces.Sign(nullptr), IsBad("`signer`"));
}

TEST_F(CArguments, NullsAndWrongSizesForAdvancingAndSealing) {
  const char* file = path.c_str();
  EXPECT_THAT(keygrove_signer_advance(nullptr, "2", nullptr), IsBad("`signer`"));
  EXPECT_THAT(keygrove_signer_advance(signer.get(), "", nullptr), IsBad("`index`"));
  EXPECT_EQ(keygrove_signer_advance(signer.get(), "-2", nullptr), KEYGROVE_BAD_INPUT);
  EXPECT_EQ(keygrove_signer_next_index(signer.get(), nullptr, 0, &size), KEYGROVE_BUFFER_TOO_SMALL);
  EXPECT_EQ(size, 2);
  EXPECT_THAT(keygrove_recipient_generate(nullptr, nullptr), IsBad("`name`"));
  EXPECT_THAT(keygrove_sealed_check(nullptr, nullptr, nullptr), IsBad("`sealed`"));
  EXPECT_THAT(keygrove_sealed_check(file, nullptr, nullptr), IsBad("not a sealed key"));
  EXPECT_THAT(keygrove_unseal(file, nullptr, "b.key", nullptr, nullptr), IsBad("`recipient`"));
  EXPECT_THAT(keygrove_unseal(file, file, nullptr, nullptr, nullptr), IsBad("`path`"));
  keygrove_origin origin = {};
  EXPECT_THAT(keygrove_sealed_check(file, nullptr, &origin), IsBad("sizeof"));
  auto trust = Cleared<keygrove_trust_options>();
  trust.issuers = &file;
  EXPECT_THAT(keygrove_sealed_check(file, &trust, nullptr), IsBad("count of zero"));
  trust.issuer_count = trust.anyone = 1;
  EXPECT_THAT(keygrove_sealed_check(file, &trust, nullptr), IsBad("not both"));
}

TEST_F(CArguments, NullResults) {
  EXPECT_THAT(keygrove_public_key_decode("k", 1, nullptr, nullptr), IsBad("`key`"));
  EXPECT_THAT(keygrove_public_key_read(path.c_str(), nullptr, nullptr), IsBad("`key`"));
  EXPECT_THAT(keygrove_public_key_export(public_key.get(), "raw", nullptr, 0, nullptr),
              IsBad("`size`"));
  EXPECT_THAT(keygrove_public_key_export(public_key.get(), "raw", nullptr, 999, &size),
              IsBad("buffer"));
  EXPECT_THAT(keygrove_signer_open(path.c_str(), nullptr, nullptr), IsBad("`signer`"));
  EXPECT_THAT(keygrove_signer_public_key(signer.get(), nullptr), IsBad("`key`"));
  EXPECT_THAT(keygrove_signer_remaining(signer.get(), nullptr), IsBad("`count`"));
  EXPECT_THAT(keygrove_sign(signer.get(), "m", 1, nullptr, nullptr, signature.size(), &size),
              IsBad("buffer"));
  EXPECT_THAT(
      keygrove_sign(signer.get(), "m", 1, nullptr, signature.data(), signature.size(), nullptr),
      IsBad("`signature_size`"));
}

TEST_F(CArguments, NullEmptyAndOverlongTexts) {
  const std::string overlong(1 << 20, 'x');
  const std::string fresh = folder / "b.key";
  for (const char* text : std::array<const char*, 3>{nullptr, "", overlong.c_str()}) {
    EXPECT_THAT(keygrove_generate(text, fresh.c_str(), nullptr, &key), IsBad("`params`"));
    EXPECT_THAT(keygrove_generate(kSmallSet, text, nullptr, &key), IsBad("`path`"));
    EXPECT_THAT(keygrove_public_key_read(text, nullptr, &key), IsBad("`path`"));
    EXPECT_THAT(keygrove_signer_open(text, nullptr, &other), IsBad("`path`"));
    EXPECT_THAT(keygrove_public_key_export(public_key.get(), text, nullptr, 0, &size),
                IsBad("`form`"));
    if (text == nullptr) continue;
    EXPECT_THAT(keygrove_public_key_read(path.c_str(), text, &key), IsBad("`kind`"));
    auto opening = Cleared<keygrove_open_options>();
    opening.state_dir = text;
    EXPECT_THAT(TryOpen(path, opening), IsBad("`state_dir`"));
    auto options = Cleared<keygrove_message_options>();
    options.prehash = text;
    EXPECT_THAT(SignWith("m", 1, &options), IsBad("`prehash`"));
  }
  EXPECT_EQ(key, nullptr);
  EXPECT_EQ(other, nullptr);
}

TEST_F(CArguments, AnErrorLongerThanItsBufferIsCut) {
  EXPECT_NE(keygrove_signer_open(std::string(4000, 'x').c_str(), nullptr, &other), KEYGROVE_OK);
  EXPECT_EQ(std::string_view(keygrove_last_error()).size(), 1023);
}

TEST_F(CArguments, NullBytesWithASizeAndSizesBeyondAnyObject) {
  for (const auto& [data, count] : {std::pair<const char*, size_t>{nullptr, 1}, {"x", SIZE_MAX}}) {
    EXPECT_THAT(keygrove_public_key_decode(data, count, nullptr, &key), IsBad("`data`"));
    EXPECT_THAT(SignWith(data, count), IsBad("`message`"));
    EXPECT_THAT(keygrove_verify(public_key.get(), data, count, nullptr, "s", 1),
                IsBad("`message`"));
    auto options = Cleared<keygrove_message_options>();
    options.context = data;
    options.context_size = count;
    EXPECT_THAT(SignWith("m", 1, &options), IsBad("`context`"));
    auto opening = Cleared<keygrove_open_options>();
    opening.passphrase = data;
    opening.passphrase_size = count;
    EXPECT_THAT(TryOpen(path, opening), IsBad("`passphrase`"));
  }
  EXPECT_THAT(keygrove_verify(public_key.get(), "m", 1, nullptr, nullptr, 1), IsBad("`signature`"));
  EXPECT_EQ(keygrove_verify(public_key.get(), "m", 1, nullptr, "s", SIZE_MAX),
            KEYGROVE_INVALID_SIGNATURE);
}

TEST_F(CArguments, AnEmptyMessageIsSignedButAnEmptyKeyOrSignatureIsNot) {
  ASSERT_THAT(SignWith(nullptr, 0), Works());
  spent = 2;
  EXPECT_THAT(Verify("", signature), Works());
  EXPECT_EQ(keygrove_verify(public_key.get(), nullptr, 0, nullptr, nullptr, 0),
            KEYGROVE_INVALID_SIGNATURE);
  EXPECT_EQ(keygrove_public_key_decode(nullptr, 0, nullptr, &key), KEYGROVE_BAD_INPUT);
}

TEST_F(CArguments, AnEmptyPassphraseDoesNotGiveAnUnlockedKey) {
  auto options = Cleared<keygrove_generate_options>();
  options.passphrase = "its size is forgotten";
  EXPECT_THAT(keygrove_generate(kSmallSet, (folder / "b.key").c_str(), &options, nullptr),
              IsBad("`passphrase`"));
}

TEST_F(CArguments, EveryShorterOrLongerSignatureIsInvalid) {
  for (size_t length = 0; length < signature.size(); length += 7) {
    EXPECT_EQ(Verify("m", ToBytes(ByteView(signature).first(length))), KEYGROVE_INVALID_SIGNATURE);
  }
  for (const size_t length : {signature.size() + 1, size_t{1} << 20}) {
    signature.resize(length);
    EXPECT_EQ(Verify("m", signature), KEYGROVE_INVALID_SIGNATURE);
  }
}

TEST_F(CArguments, ASmallBufferLearnsTheSize) {
  for (const size_t capacity : {size_t{0}, signature.size() - 1}) {
    Bytes small(capacity);
    EXPECT_EQ(keygrove_sign(signer.get(), "m", 1, nullptr, small.data(), capacity, &size),
              KEYGROVE_BUFFER_TOO_SMALL);
    EXPECT_EQ(size, signature.size());
  }
}

TEST_F(CArguments, OptionsOfAnUnknownSize) {
  for (const size_t wrong : {size_t{0}, size_t{8}, size_t{144}, SIZE_MAX}) {
    auto options = Cleared<keygrove_message_options>();
    auto opening = Cleared<keygrove_open_options>();
    auto generating = Cleared<keygrove_generate_options>();
    options.size = opening.size = generating.size = wrong;
    EXPECT_THAT(SignWith("m", 1, &options), IsBad("sizeof"));
    EXPECT_THAT(Verify("m", signature, &options), IsBad("sizeof"));
    EXPECT_THAT(TryOpen(path, opening), IsBad("sizeof"));
    EXPECT_THAT(keygrove_generate(kSmallSet, "b.key", &generating, nullptr), IsBad("sizeof"));
  }
}

TEST_F(CArguments, OptionsOfTheFirstReleasesSizeEndThere) {
  auto opening = Cleared<keygrove_open_options>();
  opening.form = "no such form";
  EXPECT_THAT(TryOpen(path, opening), IsBad("form"));
  opening.size = offsetof(keygrove_open_options, form);
  EXPECT_EQ(TryOpen(path, opening), KEYGROVE_OK);
}

TEST_F(CArguments, AStatefulKeyRefusesAContextAndAPrehash) {
  auto with_context = Cleared<keygrove_message_options>();
  auto with_prehash = with_context;
  with_context.context = "c";
  with_context.context_size = 1;
  with_prehash.prehash = "SHA2-256";
  for (const auto* options : {&with_context, &with_prehash}) {
    EXPECT_EQ(Verify("m", signature, options), KEYGROVE_BAD_INPUT);
    EXPECT_EQ(SignWith("m", 1, options), KEYGROVE_BAD_INPUT);
  }
}

TEST_F(CArguments, ReadersThatAreNullOrGiveNonsense) {
  const std::array<keygrove_read_fn, 3> readers = {
      nullptr, [](void*, uint64_t, const void**, size_t*) { return 0; },
      [](void*, uint64_t, const void** piece, size_t*) {
        *piece = "its size is forgotten";
        return 0;
      }};
  for (const keygrove_read_fn read : readers) {
    EXPECT_EQ(keygrove_verify_pieces(public_key.get(), read, nullptr, nullptr, signature.data(),
                                     signature.size()),
              KEYGROVE_BAD_INPUT);
    EXPECT_EQ(keygrove_sign_pieces(signer.get(), read, nullptr, nullptr, signature.data(),
                                   signature.size(), &size),
              KEYGROVE_BAD_INPUT);
  }
}

TEST_F(CArguments, HugeCountsAreCapped) {
  auto options = Cleared<keygrove_generate_options>();
  options.threads = UINT64_MAX;
  EXPECT_THAT(keygrove_generate(kSmallSet, (folder / "b.key").c_str(), &options, nullptr), Works());
  EXPECT_THAT(keygrove_signer_reserve(signer.get(), 0), Works());
  EXPECT_EQ(SpentOnDisk(), 1);
  EXPECT_THAT(keygrove_signer_reserve(signer.get(), UINT64_MAX), Works());
  spent = 32;
}

TEST_F(CArguments, FilesThatAreNoKeys) {
  const std::string whole = Slurp(path);
  Spit(folder / "empty", "");
  Spit(folder / "cut", whole.substr(0, whole.size() / 2));
  for (const char* name : {"empty", "cut", "missing", "."}) {
    EXPECT_EQ(keygrove_signer_open((folder / name).c_str(), nullptr, &other), KEYGROVE_BAD_INPUT);
    EXPECT_EQ(keygrove_public_key_read((folder / name).c_str(), nullptr, &key), KEYGROVE_BAD_INPUT);
  }
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(keygrove_signer_open((folder / "pipe").c_str(), nullptr, &other), IsBad("regular"));
}

}  // namespace
}  // namespace keygrove
