// Loops and files on all cores.
#include "base/parallel.h"

#include <atomic>
#include <latch>
#include <new>
#include <thread>

#include "absl/strings/str_cat.h"
#include "base/files/parallel_files.h"
#include "base/files/staged_file.h"
#include "base/parallel_loop.h"
#include "tests/support/testing.h"

namespace keygrove {
namespace {

class Parallel : public testing::Test {
 protected:
  static constexpr int kThreads = 5;

  Parallel() { LimitParallelThreads(kThreads); }
  ~Parallel() override { LimitParallelThreads(0); }
};

TEST_F(Parallel, AllThreadsWorkAtOnce) {
  std::latch together(kThreads);
  EXPECT_OK(ParallelFor(Stage::kSeal, kThreads, [&](size_t) {
    together.arrive_and_wait();
    return absl::OkStatus();
  }));
}

TEST_F(Parallel, WritersThatWaitKeepNoThreadFromOtherLoops) {
  std::latch writing(kThreads);
  std::latch sealing(kThreads);
  const std::jthread writer([&] {
    EXPECT_OK(ParallelFor(Stage::kWrite, kThreads, [&](size_t) {
      writing.count_down();
      sealing.wait();
      return absl::OkStatus();
    }));
  });
  writing.wait();
  EXPECT_OK(ParallelFor(Stage::kSeal, kThreads, [&](size_t) {
    sealing.arrive_and_wait();
    return absl::OkStatus();
  }));
}

TEST_F(Parallel, FreeThreadsGoOnToTheNextLoopBeforeTheFirstHasEnded) {
  std::latch second_has_begun(1);
  ParallelLoop first(Stage::kSeal, 20, [&](size_t i) {
    if (i == 0) second_has_begun.wait();
    return absl::OkStatus();
  });
  ParallelLoop second(Stage::kSeal, 20, [&](size_t i) {
    if (i == 0) second_has_begun.count_down();
    return i == 7 ? absl::InternalError("7") : absl::OkStatus();
  });
  EXPECT_OK(first.Finish());
  EXPECT_EQ(second.Finish().message(), "7");
}

TEST_F(Parallel, ALoopThatIsGivenUpWaitsForWhatHasBegunAndLeavesOutTheRest) {
  std::atomic<int> begun = 0;
  std::atomic<int> ended = 0;
  {
    const ParallelLoop endless(Stage::kSeal, SIZE_MAX / 2, [&](size_t) {
      ++begun;
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      ++ended;
      return absl::OkStatus();
    });
    while (begun == 0) std::this_thread::yield();
  }
  EXPECT_EQ(begun, ended);
}

TEST_F(Parallel, ALimitOfOneKeepsTheLoopOnItsCallersThread) {
  const std::thread::id caller = std::this_thread::get_id();
  const auto is_here = [&](size_t) {
    std::this_thread::yield();
    return std::this_thread::get_id() == caller ? absl::OkStatus() : absl::InternalError("away");
  };
  EXPECT_OK(ParallelFor(Stage::kSeal, 200, is_here, 1));
}

TEST_F(Parallel, CallersAtOnceEachGetTheirResultsInOrder) {
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([] {
      for (const size_t count : {0, 1, 2, 7, 1000}) {
        const std::vector<size_t> squares =
            Must(ParallelMap<size_t>(Stage::kSeal, count, [](size_t i) { return i * i; }));
        ASSERT_EQ(squares.size(), count);
        for (size_t i = 0; i < count; ++i) ASSERT_EQ(squares[i], i * i);
      }
    });
  }
}

TEST_F(Parallel, TheLowestIndexThatFailsGivesTheErrorEvenIfItFailsLast) {
  std::latch later_has_failed(1);
  const absl::Status status = ParallelFor(Stage::kSeal, 100, [&](size_t i) {
    if (i == 10) later_has_failed.wait();
    if (i == 20) later_has_failed.count_down();
    return i == 10 || i == 20 ? absl::InternalError(absl::StrCat(i)) : absl::OkStatus();
  });
  EXPECT_EQ(status.message(), "10");
}

TEST_F(Parallel, ALackOfMemoryOnAnyThreadReachesTheCaller) {
  const std::thread::id caller = std::this_thread::get_id();
  std::latch together(2);
  const auto body = [&](size_t) {
    together.arrive_and_wait();
    if (std::this_thread::get_id() != caller) throw std::bad_alloc();
    return absl::OkStatus();
  };
  EXPECT_THROW(ParallelFor(Stage::kSeal, 2, body).IgnoreError(), std::bad_alloc);
}

TEST_F(Parallel, FileSetsAreWrittenAllOrNoneAndReplaceNothing) {
  constexpr size_t kFiles = 90;
  std::vector<std::string> names(kFiles);
  std::vector<NewFile> files;
  for (size_t i = 0; i < kFiles; ++i) {
    names[i] = absl::StrCat("file-", i);
    files.push_back({names[i], AsBytes(names[i])});
  }
  for (const size_t set_size : {1, 2, 45}) {
    const ScratchFolder scratch;
    const Folder folder = Must(Folder::Create(scratch / "out"));
    ASSERT_OK(WriteNewFile(folder.path() / "file-61", AsBytes("older"), 0600));
    EXPECT_TRUE(absl::IsAlreadyExists(WriteNewFileSets(folder, files, set_size)));
    EXPECT_THAT(Must(folder.List()), testing::ElementsAre("file-61"));
    EXPECT_EQ(Slurp(folder.path() / "file-61"), "older");

    ASSERT_OK(folder.Unlink("file-61"));
    ASSERT_OK(WriteNewFileSets(folder, files, set_size));
    for (const std::string& name : names) EXPECT_EQ(Slurp(folder.path() / name), name);
  }
}

}  // namespace
}  // namespace keygrove
