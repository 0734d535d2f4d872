#include "keys/private/key_folder.h"

#include "base/cause.h"
#include "client/remote/journal.h"
#include "tests/support/disk_faults.h"
#include "tests/support/signing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;
using testing::ElementsAre;
using testing::IsEmpty;

// The parameter: whether the file system has unnamed files.
class Storing : public testing::TestWithParam<bool> {
 protected:
  Storing() {
    if (!GetParam()) nfs_.emplace();
  }

  static absl::Status StoreTwo(const Folder& folder) {
    std::vector<KeyFiles> keys(2);
    for (const uint64_t number : {0, 1}) {
      keys[number].number = number;
      keys[number].private_files.push_back(
          {".key", SecretBytes(AsBytes("secret " + std::to_string(number)))});
      keys[number].public_key = {1};
    }
    return WriteKeys(folder, keys);
  }

  std::optional<NoUnnamedFiles> nfs_;
  ScratchFolder scratch_;
};

INSTANTIATE_TEST_SUITE_P(, Storing, testing::Bool());

TEST_P(Storing, MakesTheFolderAndPrivateFiles) {
  const std::string path = scratch_ / "a/b/";
  ASSERT_OK(StoreTwo(Must(CreateKeyFolder(path, 0, 2))));
  EXPECT_THAT(NamesIn(path),
              ElementsAre("key-000000.key", "key-000000.pub", "key-000001.key", "key-000001.pub"));
  EXPECT_EQ(Slurp(path + "key-000001.key"), "secret 1");
  EXPECT_EQ(std::filesystem::status(path + "key-000001.key").permissions(),
            std::filesystem::perms(0600));
}

TEST_P(Storing, AFailureAtAnyStepLeavesNoFileBehind) {
  const Folder folder = Must(CreateKeyFolder(scratch_.path(), 0, 2));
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
  const Folder folder = Must(CreateKeyFolder(scratch_.path(), 0, 2));
  Spit(scratch_ / "key-000001.key", "another run's");
  EXPECT_THAT(StoreTwo(folder), IsError(kAlreadyExists, "key-000001.key"));
  EXPECT_THAT(NamesIn(scratch_.path()), ElementsAre("key-000001.key"));
  EXPECT_EQ(Slurp(scratch_ / "key-000001.key"), "another run's");
}

TEST(KeyFolder, RefusesNumbersThatAreTakenAndNamesTheNextFreeOne) {
  const ScratchFolder scratch;
  Spit(scratch / "key-000007.pub", "");
  EXPECT_OK(CheckNumbersAreFree(scratch.path(), 0, 7));
  const absl::Status taken = CheckNumbersAreFree(scratch.path(), 0, 8);
  EXPECT_THAT(taken, IsError(kAlreadyExists, "key-000007.pub exists"));
  EXPECT_THAT(MessageWithAdvice(taken, {{Cause::kNumbersTaken, "try $0"}}),
              testing::EndsWith("; try 8"));
}

}  // namespace
}  // namespace keygrove
