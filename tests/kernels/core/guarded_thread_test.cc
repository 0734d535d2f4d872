// A caller can leave a call behind, and the program still ends.
#include "kernels/core/guarded_thread.h"

#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "absl/synchronization/notification.h"
#include "kernels/cuda/exit_guard.h"
#include "tests/support/child.h"

namespace keygrove {
namespace {

constexpr Patience kLongPatience = {std::chrono::minutes(10)};

TEST(GuardedThread, EachCallRunsOnAnotherThreadAndGivesItsStatus) {
  GuardedThread thread;
  std::thread::id id;
  const auto note_id = [&] {
    id = std::this_thread::get_id();
    return absl::OkStatus();
  };
  EXPECT_OK(thread.Run(note_id, kLongPatience));
  EXPECT_NE(id, std::this_thread::get_id());
  EXPECT_THAT(thread.Run([] { return absl::AbortedError("busy"); }, kLongPatience),
              IsError(absl::StatusCode::kAborted, "busy"));
  EXPECT_THAT(thread.Run([]() -> absl::Status { throw std::bad_alloc(); }, kLongPatience),
              IsError(absl::StatusCode::kResourceExhausted, "memory"));
}

TEST(GuardedThread, ALimitOrAnInterruptEndsTheWaitAndRefusesLaterCalls) {
  for (const bool interrupts : {false, true}) {
    const auto entered = std::make_shared<absl::Notification>();
    const auto gate = std::make_shared<absl::Notification>();
    const auto stuck = [entered, gate] {
      entered->Notify();
      gate->WaitForNotification();
      return absl::OkStatus();
    };
    GuardedThread thread;
    const std::jthread interrupter([&] {
      entered->WaitForNotification();
      if (interrupts) thread.Interrupt();
    });
    const absl::Status status =
        thread.Run(stuck, interrupts ? kLongPatience : Patience{std::chrono::milliseconds(100)});
    EXPECT_TRUE(interrupts ? absl::IsCancelled(status) : absl::IsUnavailable(status)) << status;
    EXPECT_TRUE(GuardedThread::AnyLeftBehind());
    EXPECT_EQ(thread.Run([] { return absl::OkStatus(); }, kLongPatience), status);
    gate->Notify();
    EXPECT_TRUE(Eventually([] { return !GuardedThread::AnyLeftBehind(); }));
  }
}

[[noreturn]] void ExitWithACallLeftBehind() {
  const auto for_ever = [] {
    while (true) pause();
  };
  GuardExit();
  std::atexit(for_ever);
  const auto stuck = [=] {
    for_ever();
    return absl::OkStatus();
  };
  GuardedThread().Run(stuck, {std::chrono::milliseconds(50)}).IgnoreError();
  std::exit(7);  // NOLINT(concurrency-mt-unsafe): that is the subject.
}

TEST(GuardedThread, TheProgramEndsWithItsStatusThoughADriversExitHandlerWouldWait) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(ExitWithACallLeftBehind(), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace keygrove
