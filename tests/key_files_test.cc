// Key files, seed files and the folder that keys are stored in.
#include <sys/stat.h>

#include "client/remote/journal.h"
#include "keygrove/v1/key_file.pb.h"
#include "keys/private/key_file.h"
#include "keys/private/key_folder.h"
#include "keys/private/key_frame.h"
#include "keys/private/seed_file.h"
#include "tests/support/disk_faults.h"
#include "tests/support/signing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;
using testing::ElementsAre;
using testing::IsEmpty;

std::string NewKeyFile(std::string_view params) { return FileOf(NewKey(params)); }

TEST(KeyFile, ReadsBackWhatWasWritten) {
  const std::string file = NewKeyFile(kSmallSet);
  const PrivateKey key = Must(DecodeKeyFile(AsBytes(file))).key;
  EXPECT_TRUE(MatchesSequentialRun(key));
  EXPECT_EQ(FileOf(key), file);
}

TEST(KeyFile, EveryCountAndIndexIsCheckedBehindARightChecksum) {
  using Body = v1::KeyFileBody;
  const std::string file = FileOf(KeyAt(kSmallHss, 37));
  const KeyFrame frame = Must(UnwrapKeyFrame(AsBytes(file)));
  const auto nodes = [](Body& body) { return body.mutable_levels(1)->mutable_current(); };
  const std::vector<std::function<void(Body&)>> edits = {
      [](Body& body) { body.set_end_index("\x04\x01"); },
      [](Body& body) { body.set_next_index("\x05\x01"); },
      [](Body& body) { body.set_next_index("\x01"); },
      [](Body& body) { body.set_first_index(std::string(1, 64)); },
      [](Body& body) { body.set_state_index(std::string(40, '\1')); },
      [](Body& body) { body.set_first_index(""), body.set_state_index(""); },
      [](Body& body) { body.mutable_levels()->RemoveLast(); },
      [](Body& body) { body.mutable_levels(0)->set_bds_k(UINT32_MAX); },
      [](Body& body) { body.mutable_levels(0)->mutable_link()->pop_back(); },
      [](Body& body) { body.mutable_public_key()->back() ^= 1; },
      [](Body& body) { (*body.mutable_public_key())[12] ^= 1; },
      [&](Body& body) { nodes(body)->set_numbers(0, 64); },
      [&](Body& body) { nodes(body)->set_numbers(0, 0); },
      [&](Body& body) { nodes(body)->mutable_values()->pop_back(); },
  };
  for (size_t i = 0; i < edits.size(); ++i) {
    Body body;
    ASSERT_TRUE(body.ParseFromString(AsText(frame.body)));
    edits[i](body);
    const SecretBytes edited = WrapKeyFrame({frame.seeds, AsBytes(body.SerializeAsString())});
    EXPECT_THAT(DecodeKeyFile(edited.Reveal()).status(), IsError(kInvalidArgument, "damaged")) << i;
  }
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
  file[11] = 5;
  EXPECT_THAT(DecodeKeyFile(AsBytes(file)), IsError(kInvalidArgument, "format version 5"));
}

TEST(KeyFile, Version1FixturesOpenWhole) {
  for (const std::string name : {"v1-lms", "v1-xmss"}) {
    const PrivateKey key = ReadKey("tests/fixtures/" + name + ".key").key;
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

  static absl::Status StoreTwo(const KeyFolder& folder) {
    std::vector<KeyFiles> keys(2);
    for (const uint64_t number : {0, 1}) {
      keys[number].number = number;
      keys[number].private_files.push_back(
          {".key", SecretBytes(AsBytes("secret " + std::to_string(number)))});
      keys[number].public_key = {1};
    }
    return WriteKeys(folder.folder(), keys);
  }

  std::optional<NoUnnamedFiles> nfs_;
  ScratchFolder scratch_;
};

INSTANTIATE_TEST_SUITE_P(, Storing, testing::Bool());

TEST_P(Storing, MakesTheFolderAndPrivateFiles) {
  const std::string path = scratch_ / "a/b/";
  ASSERT_OK(StoreTwo(Must(KeyFolder::Create(path, 0, 2))));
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
  }
  EXPECT_THAT(struck, testing::IsSupersetOf({"fsync", "write"}));
  EXPECT_EQ(NamesIn(scratch_.path()).size(), 4);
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
