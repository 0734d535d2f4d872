// The signing library's state on disk: faults, links, reservations and rollback.
#include "client/signing/signer.h"

#include <unistd.h>

#include "tests/support/disk_faults.h"
#include "tests/support/signing.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;
using enum absl::StatusCode;
using testing::ElementsAre;

class KeyOnDisk : public testing::Test {
 protected:
  KeyOnDisk() { Spit(path_, FileOf(key_)); }

  absl::StatusOr<SignatureIndex> SignWith(Signer& signer) const {
    const absl::StatusOr<SignedMessage> result = signer.Sign(MessageIn(AsBytes("m")));
    if (!result.ok()) return result.status();
    EXPECT_EQ(Must(PlainVerify(key_.public_key, result->signature, "m")), result->index);
    return result->index;
  }

  absl::StatusOr<SignatureIndex> SignOnce(const std::string& path,
                                          const SignerOptions& options = {}) const {
    const auto signer = Signer::Open(path, options);
    return signer.ok() ? SignWith(**signer) : signer.status();
  }

  SignerOptions WithMark() const { return {.state_folder = other_ / "marks", .on_wait = nullptr}; }

  const PrivateKey key_ = NewKey(kSmallHss);
  ScratchFolder folder_;
  ScratchFolder other_;
  const std::string path_ = folder_ / "key";
};

TEST_F(KeyOnDisk, TheIndexIsStoredBeforeTheSignatureIsReturned) {
  const auto signer = Must(Signer::Open(path_));
  for (uint64_t index = 0; index < 3; ++index) {
    EXPECT_EQ(Must(SignWith(*signer)), index);
    EXPECT_EQ(ReadKey(path_).spent, index + 1);
  }
  EXPECT_THAT(NamesIn(folder_.path()), ElementsAre("key"));
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms(0600));
}

TEST_F(KeyOnDisk, NoFailureOfAWriteSyncOrRenameRepeatsAnIndex) {
  std::set<std::string> struck;
  std::set<SignatureIndex> seen;
  for (const bool has_unnamed_files : {true, false}) {
    std::optional<NoUnnamedFiles> nfs;
    if (!has_unnamed_files) nfs.emplace();
    for (int step = 0;; ++step) {
      {
        const auto signer = Must(Signer::Open(path_, WithMark()));
        const DiskFault fault(step, EIO);
        const absl::StatusOr<SignatureIndex> index = SignWith(*signer);
        if (DiskFault::Struck().empty()) {
          EXPECT_TRUE(seen.insert(Must(index)).second);
          break;
        }
        struck.insert(DiskFault::Struck());
        EXPECT_THAT(index, IsError(kUnavailable, "Input/output error"));
        EXPECT_FALSE(SignWith(*signer).ok()) << "a signer goes on after a fault";
      }
      EXPECT_THAT(NamesIn(folder_.path()), ElementsAre("key"));
      EXPECT_TRUE(seen.insert(Must(SignOnce(path_, WithMark()))).second);
    }
  }
  EXPECT_THAT(struck, ElementsAre("fsync", "linkat", "renameat", "write"));
}

TEST_F(KeyOnDisk, AReservedRangeNeedsNoDiskAndACrashSkipsItsRest) {
  const auto sign_and_crash = [&] {
    const auto signer = Must(Signer::Open(path_));
    ASSERT_OK(signer->Reserve(40));
    const DiskFault fault(0, EIO);
    for (uint64_t index = 0; index < 3; ++index) {
      if (Must(SignWith(*signer)) != index) _exit(1);
    }
    _exit(DiskFault::Struck().empty() ? 0 : 2);
  };
  EXPECT_EXIT(sign_and_crash(), testing::ExitedWithCode(0), "");
  {
    const auto signer = Must(Signer::Open(path_));
    ASSERT_OK(signer->Reserve(10));
    EXPECT_EQ(Must(SignWith(*signer)), 40);
  }
  EXPECT_EQ(Must(SignOnce(path_)), 50);
}

TEST_F(KeyOnDisk, AHostWithClosedStandardStreamsCannotWriteIntoTheKeyOrItsMark) {
  const auto sign_and_log = [&] {
    for (int stream = 0; stream < 3; ++stream) close(stream);
    const auto signer = Must(Signer::Open(path_, WithMark()));
    for (int turn = 0; turn < 2; ++turn) {
      for (int stream = 0; stream < 3; ++stream) {
        if (pwrite(stream, "a message", 9, 40) >= 0) _exit(1);
      }
      Must(SignWith(*signer));
    }
    _exit(0);
  };
  EXPECT_EXIT(sign_and_log(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(Must(SignOnce(path_, WithMark())), 2);
}

TEST_F(KeyOnDisk, ASymbolicLinkLeadsToTheSameState) {
  fs::create_symlink(path_, other_ / "link");
  EXPECT_EQ(Must(SignOnce(other_ / "link")), 0);
  EXPECT_EQ(Must(SignOnce(path_)), 1);
  EXPECT_TRUE(fs::is_symlink(other_ / "link"));
}

TEST_F(KeyOnDisk, AHardLinkOrAMoveCannotForkIt) {
  {
    const auto signer = Must(Signer::Open(path_));
    fs::create_hard_link(path_, other_ / "link");
    EXPECT_THAT(SignWith(*signer), IsError(kFailedPrecondition, "2 hard links"));
  }
  EXPECT_THAT(SignOnce(other_ / "link"), IsError(kFailedPrecondition, "2 hard links"));
  fs::remove(other_ / "link");
  const auto signer = Must(Signer::Open(path_));
  fs::rename(path_, other_ / "moved");
  EXPECT_THAT(SignWith(*signer), IsError(kFailedPrecondition, "moved or replaced"));
  EXPECT_FALSE(fs::exists(path_));
}

TEST_F(KeyOnDisk, AnOlderCopyIsRefusedUntilItIsAdvanced) {
  const std::string backup = other_ / "backup";
  fs::copy_file(path_, backup);
  Must(SignOnce(path_, WithMark()));
  Must(SignOnce(path_, WithMark()));
  EXPECT_THAT(SignOnce(backup, WithMark()), IsError(kFailedPrecondition, "another has reached 2"));
  ASSERT_OK(Must(Signer::Open(backup, WithMark()))->Advance(2));
  EXPECT_EQ(Must(SignOnce(backup, WithMark())), 2);
  EXPECT_THAT(SignOnce(path_, WithMark()), IsError(kFailedPrecondition, "older copy"));

  const std::string mark = other_ / ("marks/" + *NamesIn(other_ / "marks").begin());
  std::string text = Slurp(mark);
  EXPECT_THAT(text, testing::StartsWith("keygrove-mark 3 3 "));
  text[16] = '1';
  Spit(mark, text);
  EXPECT_THAT(SignOnce(path_, WithMark()), IsError(kInvalidArgument, "damaged"));
}

TEST(Fixtures, AVersion1KeyInMidLifeWithAPassphraseAndItsMarkGoOnSigning) {
  const ScratchFolder folder;
  fs::copy("tests/fixtures/v1-marks", folder / "marks");
  Spit(folder / "key", Slurp("tests/fixtures/v1-hss-locked.key"));
  const Passphrase passphrase{SecretBytes(AsBytes("fixture"))};
  const auto signer = Must(Signer::Open(
      folder / "key",
      {.state_folder = folder / "marks", .passphrase = &passphrase, .on_wait = nullptr}));
  EXPECT_EQ(signer->mark()->index, 533);
  for (uint64_t index = 533; index < 550; ++index) {
    const Bytes signature = Must(signer->Sign(MessageIn(AsBytes("m")))).signature;
    EXPECT_EQ(Must(PlainVerify(signer->public_key(), signature, "m")), index);
  }
}

}  // namespace
}  // namespace keygrove
