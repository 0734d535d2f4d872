// SLH-DSA through keygrove.h: its options, and keys that count nothing.
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <latch>
#include <stdexcept>
#include <string>
#include <thread>

#include "keys/formats/format.h"
#include "tests/client/c/c_api.h"

namespace keygrove {
namespace {

constexpr char kFastSet[] = "SLH-DSA-SHA2-128f";

class CStateless : public CApi {
 protected:
  void SetUp() override { Generate(kFastSet); }

  keygrove_message_options options = Cleared<keygrove_message_options>();
};

TEST_F(CStateless, ASignatureIsValidOnlyWithItsContextAndPrehash) {
  options.context = "boot";
  options.context_size = 4;
  options.prehash = "SHAKE-128";
  options.threads = UINT32_MAX;
  const Bytes signature = Sign(Open(), "m", &options);
  EXPECT_THAT(Verify("m", signature, &options), Works());
  const Verifier verifier = Must(Verifier::Open(path));
  const MessageOptions same = {ToBytes(AsBytes("boot")), "SHAKE-128"};
  EXPECT_TRUE(verifier.Verify(signature, MessageIn(AsBytes("m")), same).ok());
  options.context_size = 3;
  EXPECT_EQ(Verify("m", signature, &options), KEYGROVE_INVALID_SIGNATURE);
  options.context_size = 4;
  options.prehash = nullptr;
  EXPECT_EQ(Verify("m", signature, &options), KEYGROVE_INVALID_SIGNATURE);
}

TEST_F(CStateless, AFinishedDigestStandsForItsMessage) {
  // FIPS 180's example.
  std::string digest;
  ASSERT_TRUE(absl::HexStringToBytes(
      "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", &digest));
  const CSigner signer = Open();
  options.prehash = "SHA-256";
  options.deterministic = 1;
  const Bytes signature = Sign(signer, "abc", &options);
  EXPECT_EQ(Verify(digest, signature, &options), KEYGROVE_INVALID_SIGNATURE);
  options.is_digest = 1;
  EXPECT_THAT(Verify(digest, signature, &options), Works());
  EXPECT_EQ(Sign(signer, digest, &options), signature);
  EXPECT_THAT(Verify("abc", signature, &options), Fails(KEYGROVE_BAD_INPUT, "has 32 bytes"));
  options.prehash = nullptr;
  EXPECT_THAT(Verify(digest, signature, &options), Fails(KEYGROVE_BAD_INPUT, "its pre-hash"));
}

TEST_F(CStateless, ADigestThatIsTooLongIsNotReadToItsEnd) {
  options.prehash = "SHA-256";
  options.is_digest = 1;
  const std::string message(9999, 'x');
  int reads = 0;
  Pieces pieces = {.message = message, .piece_size = 16, .on_read = [&] { return ++reads > 0; }};
  EXPECT_THAT(pieces.Sign(Open(), &options), Fails(KEYGROVE_BAD_INPUT, "has more"));
  EXPECT_EQ(reads, 3);
}

TEST_F(CStateless, AKeyInPkcs8SignsFromMemoryOrFromAFile) {
  const PrivateKey key = Must(DecodeKeyFile(AsBytes(Slurp(path)))).key;
  const SecretBytes pem = std::move(kPrehashPkcs8Format.encode(key, {}).front());
  const std::string file = folder / "key.pem";
  std::ofstream(file) << AsText(pem.Reveal());
  keygrove_signer* decoded = nullptr;
  keygrove_signer* opened = nullptr;
  EXPECT_THAT(keygrove_signer_decode(pem.Reveal().data(), pem.size(), nullptr, &decoded), Works());
  EXPECT_THAT(keygrove_signer_open(file.c_str(), nullptr, &opened), Works());
  options.prehash = "SHA-256";
  for (const CSigner& signer : {CSigner(decoded), CSigner(opened)}) {
    EXPECT_THAT(Verify("m", Sign(signer, "m"), &options), Works());
    EXPECT_EQ(Remaining(signer), UINT64_MAX);
  }
  const std::string own = Slurp(path);
  EXPECT_THAT(keygrove_signer_decode(own.data(), own.size(), nullptr, &decoded),
              Fails(KEYGROVE_BAD_INPUT, "PKCS#8"));
  EXPECT_EQ(decoded, nullptr);
}

TEST_F(CStateless, ABadOptionIsNotCalledAnInvalidSignature) {
  Bytes signature;
  options.prehash = "MD5";
  EXPECT_THAT(TrySign(Open(), "m", signature, &options), Fails(KEYGROVE_BAD_INPUT, "SHA2-256"));
  EXPECT_THAT(Verify("m", signature, &options), Fails(KEYGROVE_BAD_INPUT, "SHA2-256"));
  EXPECT_EQ(Verify("m", signature), KEYGROVE_INVALID_SIGNATURE);
}

TEST_F(CStateless, SignaturesDifferUnlessTheyAreDeterministic) {
  const CSigner signer = Open();
  EXPECT_NE(Sign(signer, "m"), Sign(signer, "m"));
  options.deterministic = 1;
  options.threads = 1;
  Pieces pieces;
  ASSERT_THAT(pieces.Sign(signer, &options), Works());
  EXPECT_EQ(pieces.signature, Sign(signer, pieces.message, &options));
}

TEST_F(CStateless, ALongMessageIsReadTwiceAndMustNotChange) {
  const CSigner signer = Open();
  std::string message(2 * kLongestMessageReadOnce, 'm');
  Pieces pieces = {.message = message, .piece_size = 1 << 16};
  ASSERT_THAT(pieces.Sign(signer), Works());
  EXPECT_EQ(pieces.passes, 2);
  EXPECT_THAT(Verify(message, pieces.signature), Works());
  pieces.on_read = [&] {
    message[0] = static_cast<char>(pieces.passes);
    return true;
  };
  EXPECT_THAT(pieces.Sign(signer), Fails(KEYGROVE_BAD_INPUT, "changed"));
}

TEST_F(CStateless, ARawKeyNeedsItsSet) {
  const Bytes raw = EncodePublicKey(Must(Signer::Open(path))->public_key());
  keygrove_public_key* key = nullptr;
  for (const char* kind : {static_cast<const char*>(nullptr), "slh-dsa"}) {
    EXPECT_THAT(keygrove_public_key_decode(raw.data(), raw.size(), kind, &key),
                Fails(KEYGROVE_BAD_INPUT, "name that with `kind`"));
  }
  EXPECT_THAT(keygrove_public_key_decode(raw.data(), raw.size(), "SLH-DSA-SHA2-192f", &key),
              Fails(KEYGROVE_BAD_INPUT, "48 bytes"));
  EXPECT_THAT(keygrove_public_key_read(path.c_str(), "SLH-DSA-SHA2-128s", &key),
              Fails(KEYGROVE_BAD_INPUT, "not of SLH-DSA-SHA2-128s"));
}

TEST_F(CStateless, AMarkIsRefusedBeforeAnythingIsMade) {
  const std::string marks = folder / "marks";
  auto binding = Cleared<keygrove_generate_options>();
  auto opening = Cleared<keygrove_open_options>();
  binding.state_dir = opening.state_dir = marks.c_str();
  EXPECT_THAT(keygrove_generate(kFastSet, (folder / "b.key").c_str(), &binding, nullptr),
              Fails(KEYGROVE_BAD_INPUT, "stateless"));
  EXPECT_THAT(TryOpen(path, opening), Fails(KEYGROVE_BAD_INPUT, "stateless"));
  EXPECT_THAT(NamesIn(folder.path()), testing::ElementsAre("a.key"));
}

TEST_F(CStateless, TheFileIsNeitherLockedNorWrittenAndItsCopiesOpenTogether) {
  const std::string before = Slurp(path);
  const CSigner signer = Open();
  auto no_wait = Cleared<keygrove_open_options>();
  no_wait.no_wait = 1;
  Spit(folder / "copy.key", before);
  EXPECT_THAT(TryOpen(folder / "copy.key", no_wait), Works());
  EXPECT_TRUE(StateFile::Open(path, [] { return absl::AbortedError("it is locked"); }).ok());
  EXPECT_THAT(keygrove_signer_reserve(signer.get(), 10), Works());
  Sign(signer, "m");
  EXPECT_EQ(Remaining(signer), UINT64_MAX);
  EXPECT_EQ(Slurp(path), before);
}

TEST_F(CStateless, ThreadsSignWithOneHandleAtTheSameTime) {
  const CSigner signer = Open();
  std::latch both_are_reading(2);
  const auto sign = [&] {
    Pieces pieces = {.message = "", .on_read = [&] {
                       both_are_reading.arrive_and_wait();
                       return true;
                     }};
    EXPECT_THAT(pieces.Sign(signer), Works());
    EXPECT_THAT(Verify("", pieces.signature), Works());
  };
  const std::jthread other(sign);
  sign();
}

TEST_F(CStateless, AChildSignsWithItsParentsHandleAndRandomnessOfItsOwn) {
  const CSigner signer = Open();
  Sign(signer, "m");
  const pid_t child = fork();
  if (child == 0) {
    Spit(folder / "child.sig", std::string(AsText(Sign(signer, "m"))));
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  ASSERT_EQ(status, 0);
  const Bytes theirs = ToBytes(AsBytes(Slurp(folder / "child.sig")));
  EXPECT_THAT(Verify("m", theirs), Works());
  EXPECT_NE(Sign(signer, "m"), theirs);
}

}  // namespace
}  // namespace keygrove
