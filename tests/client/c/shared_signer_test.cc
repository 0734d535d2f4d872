// One key between handles, threads and processes: no index is used twice, and no one waits for
// ever.
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <latch>
#include <set>
#include <thread>
#include <vector>

#include "tests/client/c/c_api.h"

namespace keygrove {
namespace {

class CSharing : public CApi {
 protected:
  void SetUp() override {
    Generate();
    no_wait.no_wait = 1;
  }

  // The child ends here, with whether its expectations held.
  [[noreturn]] static void EndChild() { _exit(HasFailure() ? 1 : 0); }

  static bool ChildPassed(pid_t child) {
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
  }

  keygrove_open_options no_wait = Cleared<keygrove_open_options>();
};

TEST_F(CSharing, HandlesOfOneKeyShareItsStateUntilTheLastIsClosed) {
  CSigner first = Open();
  ASSERT_THAT(keygrove_signer_reserve(first.get(), 8), Works());
  std::filesystem::create_symlink(path, folder / "link");
  keygrove_signer* second = nullptr;
  ASSERT_THAT(keygrove_signer_open((folder / "link").c_str(), &no_wait, &second), Works());
  const CSigner linked(second);
  EXPECT_EQ(IndexIn(Sign(first, "m"), "m"), 0);
  EXPECT_EQ(IndexIn(Sign(linked, "m"), "m"), 1);
  first.reset();
  EXPECT_EQ(IndexIn(Sign(linked, "m"), "m"), 2);
}

TEST_F(CSharing, ACopyOfAnOpenKeyOrAnotherMarkIsRefused) {
  const CSigner signer = Open();
  Spit(folder / "copy.key", Slurp(path));
  EXPECT_THAT(TryOpen(folder / "copy.key", no_wait), Fails(KEYGROVE_UNSAFE_STATE, "another copy"));
  const std::string marks = folder.path();
  no_wait.state_dir = marks.c_str();
  EXPECT_THAT(TryOpen(path, no_wait), Fails(KEYGROVE_UNSAFE_STATE, "another folder"));
}

TEST_F(CSharing, NoWaitTellsThatAnotherSignerHasTheKey) {
  std::unique_ptr<Signer> holder = Must(Signer::Open(path));
  EXPECT_EQ(TryOpen(path, no_wait), KEYGROVE_BUSY);
  holder.reset();
  EXPECT_THAT(TryOpen(path, no_wait), Works());
}

TEST_F(CSharing, ThreadsThatOpenSignAndCloseRepeatNoIndex) {
  std::array<Bytes, 32> signatures;
  std::vector<std::jthread> threads;
  for (size_t first = 0; first < signatures.size(); first += 8) {
    threads.emplace_back([&, first] {
      for (size_t i = first; i < first + 8; ++i) signatures[i] = Sign(Open(), "m");
    });
  }
  threads.clear();
  std::set<uint64_t> indexes;
  for (const Bytes& signature : signatures) indexes.insert(IndexIn(signature, "m"));
  EXPECT_EQ(indexes.size(), signatures.size());
}

TEST_F(CSharing, EachThreadHasItsOwnError) {
  ASSERT_NE(keygrove_signer_reserve(nullptr, 1), KEYGROVE_OK);
  std::jthread([] {
    EXPECT_STREQ(keygrove_last_error(), "");
    EXPECT_NE(keygrove_generate(nullptr, nullptr, nullptr, nullptr), KEYGROVE_OK);
  }).join();
  EXPECT_STREQ(keygrove_last_error(), "`signer` is null");
}

TEST_F(CSharing, ACallbackCannotUseItsOwnSigner) {
  const CSigner signer = Open();
  Bytes inner;
  Pieces pieces = {.on_read = [&] { return TrySign(signer, "m", inner) == KEYGROVE_BAD_INPUT; }};
  EXPECT_THAT(pieces.Sign(signer), Works());
  EXPECT_EQ(SpentOnDisk(), 1);
}

TEST_F(CSharing, AChildNeitherSignsNorStoresWithItsParentsSigner) {
  CSigner signer = Open();
  ASSERT_THAT(keygrove_signer_reserve(signer.get(), 8), Works());
  Sign(signer, "m");
  const std::string before = Slurp(path);
  // The second kind of child is made without fork's handlers.
  for (const bool is_raw : {false, true}) {
    const pid_t child = is_raw ? syscall(SYS_fork) : fork();
    if (child == 0) {
      Bytes signature;
      EXPECT_EQ(TrySign(signer, "child", signature), KEYGROVE_FORKED);
      EXPECT_EQ(keygrove_signer_reserve(signer.get(), 20), KEYGROVE_FORKED);
      signer.reset();
      EXPECT_EQ(TryOpen(path, no_wait), KEYGROVE_BUSY);
      EndChild();
    }
    EXPECT_TRUE(ChildPassed(child));
    EXPECT_EQ(Slurp(path), before);
  }
  EXPECT_EQ(IndexIn(Sign(signer, "m"), "m"), 1);
}

TEST_F(CSharing, AChildCanOpenTheKeyOnceItsParentHasClosedIt) {
  CSigner signer = Open();
  const pid_t child = fork();
  if (child == 0) {
    alarm(600);  // It would wait for ever if it had kept the parent's lock.
    EXPECT_EQ(IndexIn(Sign(Open(), "child"), "child"), 1);
    EndChild();
  }
  EXPECT_EQ(IndexIn(Sign(signer, "parent"), "parent"), 0);
  signer.reset();
  EXPECT_TRUE(ChildPassed(child));
  EXPECT_EQ(SpentOnDisk(), 2);
}

TEST_F(CSharing, AForkInTheMiddleOfAMessageLeavesTheIndexToTheParent) {
  const CSigner signer = Open();
  ASSERT_THAT(keygrove_signer_reserve(signer.get(), 8), Works());
  pid_t child = -1;
  Pieces pieces = {.on_read = [&] {
    if (child == -1) child = fork();
    return true;
  }};
  const keygrove_status status = pieces.Sign(signer);
  if (child == 0) {
    EXPECT_EQ(status, KEYGROVE_FORKED);
    EXPECT_THAT(pieces.signature, testing::Each(0));
    EXPECT_EQ(TryOpen(path, Cleared<keygrove_open_options>()), KEYGROVE_FORKED);
    EndChild();
  }
  EXPECT_THAT(status, Works());
  EXPECT_TRUE(ChildPassed(child));
}

TEST_F(CSharing, AForkDoesNotWaitForAThreadThatIsSigning) {
  CSigner signer = Open();
  std::latch is_signing(1);
  std::latch has_forked(1);
  Pieces pieces = {.message = "", .on_read = [&] {
                     is_signing.count_down();
                     has_forked.wait();
                     return true;
                   }};
  const std::jthread thread([&] { EXPECT_THAT(pieces.Sign(signer), Works()); });
  is_signing.wait();
  const pid_t child = fork();
  if (child == 0) {
    Bytes signature;
    EXPECT_EQ(TrySign(signer, "child", signature), KEYGROVE_FORKED);
    signer.reset();
    EndChild();
  }
  has_forked.count_down();
  EXPECT_TRUE(ChildPassed(child));
}

}  // namespace
}  // namespace keygrove
