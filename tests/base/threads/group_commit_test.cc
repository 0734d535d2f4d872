#include "base/threads/group_commit.h"

#include <gtest/gtest.h>

#include <atomic>
#include <numeric>
#include <thread>

namespace keygrove {
namespace {

TEST(GroupCommit, EachEntryIsWrittenOnceAndGetsItsOwnWritesOutcome) {
  struct Entry {
    int place = -1;
    bool has_failed = false;
  };
  constexpr int kThreads = 8;
  constexpr int kEach = 50;
  for (const int gathering : {0, 2}) {
    GroupCommit<Entry> commits{std::chrono::milliseconds(gathering)};
    std::atomic<int> writers = 0;
    int writes = 0;
    int next_place = 0;
    const auto write = [&](absl::Span<Entry* const> entries) {
      EXPECT_EQ(++writers, 1);
      const bool fails = ++writes % 3 == 0;
      for (Entry* entry : entries) *entry = {next_place++, fails};
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      --writers;
      if (fails && writes % 2 == 0) throw std::bad_alloc();
      // With no message, whose count of references is in code that ThreadSanitizer cannot see.
      return fails ? absl::UnavailableError("") : absl::OkStatus();
    };
    std::vector<int> places(size_t{kThreads} * kEach);
    {
      std::vector<std::jthread> threads(kThreads);
      for (int thread = 0; thread < kThreads; ++thread) {
        threads[thread] = std::jthread([&, thread] {
          for (int i = 0; i < kEach; ++i) {
            Entry entry;
            const absl::Status outcome = commits.Commit(entry, write);
            EXPECT_NE(outcome.ok(), entry.has_failed);
            places[thread * kEach + i] = entry.place;
          }
        });
      }
    }
    std::vector<int> expected(places.size());
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::sort(places);
    EXPECT_EQ(places, expected);
    EXPECT_LT(writes, kThreads * kEach);
  }
}

}  // namespace
}  // namespace keygrove
