// Key files, seed files and the folder that keys are stored in.
#include <sys/stat.h>

#include "keys/key_file.h"
#include "keys/key_folder.h"
#include "keys/key_frame.h"
#include "keys/seed_file.h"
#include "tests/support/disk_faults.h"
#include "tests/support/keys.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;
using testing::ElementsAre;
using testing::IsEmpty;

std::string NewKeyFile(std::string_view params) {
  Engine engine({});
  return std::string(
      AsText(EncodeKeyFile(Must(GenerateAll(engine, OrderFor(Set(params))))[0]->key).Reveal()));
}

TEST(KeyFile, ReadsBackWhatWasWritten) {
  const std::string file = NewKeyFile(kSmallSet);
  const PrivateKey key = Must(DecodeKeyFile(AsBytes(file)));
  EXPECT_TRUE(MatchesSequentialRun(key));
  EXPECT_EQ(AsText(EncodeKeyFile(key).Reveal()), file);
  EXPECT_EQ(KeyFileSize(key.params, 3), file.size());
}

TEST(KeyFile, EveryChangedByteAndEveryTruncationIsRefused) {
  const std::string file = NewKeyFile(kSmallSet);
  for (size_t i = 0; i < file.size(); ++i) {
    std::string changed = file;
    changed[i] ^= 0x10;
    EXPECT_TRUE(absl::IsInvalidArgument(DecodeKeyFile(AsBytes(changed)).status())) << i;
    EXPECT_THAT(DecodeKeyFile(AsBytes(file).first(i)),
                IsError(kInvalidArgument, i == 0 ? "empty" : "truncated"));
  }
  EXPECT_THAT(DecodeKeyFile(AsBytes(file + "\n")), IsError(kInvalidArgument, "too long"));
}

TEST(KeyFile, ANewerVersionIsNamedAsSuch) {
  std::string file = NewKeyFile(kSmallSet);
  file[11] = 2;
  EXPECT_THAT(DecodeKeyFile(AsBytes(file)), IsError(kInvalidArgument, "format version 2"));
}

TEST(KeyFile, Version1FixturesOpenWhole) {
  for (const std::string name : {"v1-lms", "v1-xmss"}) {
    const PrivateKey key = Must(DecodeKeyFile(AsBytes(Slurp("tests/fixtures/" + name + ".key"))));
    EXPECT_EQ(AsText(PublicKeyOf(key)), Slurp("tests/fixtures/" + name + ".pub"));
    EXPECT_TRUE(MatchesSequentialRun(key));
  }
}

absl::StatusOr<std::string> SeedsIn(std::string_view content) {
  const ScratchFolder folder;
  Spit(folder / "seeds", content);
  const absl::StatusOr<SecretBytes> seeds = ReadSeedFile(folder / "seeds");
  if (!seeds.ok()) return seeds.status();
  return ToHex(seeds->Reveal());
}

TEST(SeedFile, IsReadAsEditorsSaveIt) {
  using std::string_view_literals::operator""sv;
  for (const std::string_view content : {"09af"sv, "09AF\r\n"sv, " 09\taF\n\n"sv,
                                         "\xef\xbb\xbf"
                                         "09af"sv,
                                         "\xff\xfe"
                                         "0\0"
                                         "9\0"
                                         "a\0"
                                         "f\0"
                                         "\n\0"sv,
                                         "\xfe\xff"
                                         "\0"
                                         "0\0"
                                         "9\0"
                                         "a\0"
                                         "f"sv}) {
    EXPECT_EQ(Must(SeedsIn(content)), "09af");
  }
}

TEST(SeedFile, TakesHexDigitsAndWhiteSpaceOnly) {
  for (int c = 0; c < 256; ++c) {
    const std::string text(2, static_cast<char>(c));
    EXPECT_EQ(SeedsIn(text).ok(), std::isxdigit(c) != 0 || std::isspace(c) != 0) << c;
  }
  EXPECT_THAT(SeedsIn("00g0"), IsError(kInvalidArgument, "character 3 is not a hex digit"));
  EXPECT_THAT(SeedsIn("000"), IsError(kInvalidArgument, "odd number"));
  EXPECT_THAT(SeedsIn(std::string(5000, '0')), IsError(kInvalidArgument, "too large"));
}

// The parameter: whether the file system has unnamed files.
class Storing : public testing::TestWithParam<bool> {
 protected:
  Storing() {
    if (!GetParam()) nfs_.emplace();
  }

  absl::Status StoreTwo(const KeyFolder& folder) {
    return folder.Store({{0, {{".key", AsBytes("secret 0")}}, AsBytes("public 0")},
                         {1, {{".key", AsBytes("secret 1")}}, AsBytes("public 1")}},
                        stored_);
  }

  std::optional<NoUnnamedFiles> nfs_;
  ScratchFolder scratch_;
  uint64_t stored_ = 0;
};

INSTANTIATE_TEST_SUITE_P(, Storing, testing::Bool());

TEST_P(Storing, MakesTheFolderAndPrivateFiles) {
  const std::string path = scratch_ / "a/b/";
  ASSERT_OK(StoreTwo(Must(KeyFolder::Create(path, 0, 2))));
  EXPECT_EQ(stored_, 2);
  EXPECT_THAT(NamesIn(path),
              ElementsAre("key-000000.key", "key-000000.pub", "key-000001.key", "key-000001.pub"));
  EXPECT_EQ(Slurp(path + "key-000001.key"), "secret 1");
  EXPECT_EQ(std::filesystem::status(path + "key-000001.key").permissions(),
            std::filesystem::perms(0600));
}

TEST_P(Storing, AFailureAtAnyStepLeavesNoFileBehind) {
  const KeyFolder folder = Must(KeyFolder::Create(scratch_.path(), 0, 2));
  std::set<std::string> struck;
  for (int step = 0;; ++step) {
    const DiskFault fault(step, ENOSPC);
    const absl::Status status = StoreTwo(folder);
    if (DiskFault::Struck().empty()) break;
    struck.insert(DiskFault::Struck());
    EXPECT_THAT(status, IsError(kUnavailable, "No space left on device"));
    EXPECT_THAT(NamesIn(scratch_.path()), IsEmpty()) << step;
    EXPECT_EQ(stored_, 0);
  }
  EXPECT_THAT(struck, testing::IsSupersetOf({"fsync", "write"}));
  EXPECT_EQ(stored_, 2);
}

TEST_P(Storing, AFileThatAppearsMeanwhileIsNotReplaced) {
  const KeyFolder folder = Must(KeyFolder::Create(scratch_.path(), 0, 2));
  Spit(scratch_ / "key-000001.key", "another run's");
  EXPECT_THAT(StoreTwo(folder), IsError(kAlreadyExists, "key-000001.key"));
  EXPECT_THAT(NamesIn(scratch_.path()), ElementsAre("key-000001.key"));
  EXPECT_EQ(Slurp(scratch_ / "key-000001.key"), "another run's");
}

TEST(KeyFolder, RefusesNumbersThatAreTakenAndNamesTheNextFreeOne) {
  const ScratchFolder scratch;
  Spit(scratch / "key-000007.pub", "");
  EXPECT_OK(KeyFolder::CheckIsFree(scratch.path(), 0, 7));
  EXPECT_THAT(KeyFolder::CheckIsFree(scratch.path(), 0, 8),
              IsError(kAlreadyExists, "--first-number 8"));
}

}  // namespace
}  // namespace keygrove
