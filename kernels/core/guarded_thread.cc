#include "kernels/core/guarded_thread.h"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <new>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace keygrove {
namespace {

// Time is counted in such slices, so that a process that was suspended does not blame the call.
constexpr std::chrono::milliseconds kSlice(50);

std::atomic<int> calls_left_behind = 0;
std::atomic<void (*)()> on_detach = nullptr;

}  // namespace

struct GuardedThread::Mailbox {
  void Serve() {
    // Made now, because there will be no memory for it when it is needed.
    const absl::Status no_memory = absl::ResourceExhaustedError("there is no memory for a call");
    std::unique_lock lock(mutex);
    while (true) {
      posted.wait(lock, [&] { return is_busy || is_closed; });
      if (!is_busy) return;
      lock.unlock();
      absl::Status outcome = no_memory;
      try {
        outcome = std::exchange(call, nullptr)();
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): `outcome` says so already.
      }
      lock.lock();
      result = std::move(outcome);
      if (is_left_behind) --calls_left_behind;
      is_busy = false;
      answered.notify_one();
    }
  }

  std::mutex mutex;
  std::condition_variable posted;
  std::condition_variable answered;
  std::function<absl::Status()> call;  // The thread's own while it is busy.
  absl::Status result;
  absl::Status refusal;
  std::atomic<bool> is_busy = false;
  bool is_left_behind = false;
  bool is_closed = false;
};

GuardedThread::GuardedThread() : mailbox_(std::make_shared<Mailbox>()) {}

GuardedThread::~GuardedThread() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mailbox_->mutex);
    mailbox_->is_closed = true;
    mailbox_->posted.notify_one();
  }
  // Even an idle thread calls the driver as it ends, and could then wait for the one that is stuck.
  if (AnyLeftBehind()) {
    if (const auto hook = on_detach.load()) hook();
    thread_.detach();
  } else {
    thread_.join();
  }
}

absl::Status GuardedThread::Run(std::function<absl::Status()> call, Patience patience) {
  Mailbox& box = *mailbox_;
  std::unique_lock lock(box.mutex);
  if (!box.refusal.ok()) return box.refusal;
  try {
    if (!thread_.joinable()) thread_ = std::thread(&Mailbox::Serve, mailbox_);
  } catch (const std::system_error&) {
    return absl::AbortedError("no thread can be started for it");
  }
  box.call = std::move(call);
  box.is_busy = true;
  lock.unlock();
  box.posted.notify_one();

  const auto bedtime = std::chrono::steady_clock::now() + patience.awake;
  while (box.is_busy && std::chrono::steady_clock::now() < bedtime) std::this_thread::yield();
  lock.lock();
  for (auto left = patience.limit; box.is_busy; left -= kSlice) {
    if (!box.refusal.ok()) left = std::min(left, patience.after_interrupt);
    if (left.count() <= 0) {
      box.is_left_behind = true;
      ++calls_left_behind;
      box.refusal.Update(absl::UnavailableError(
          absl::StrCat("a call to the driver did not return within ",
                       absl::FormatDuration(absl::FromChrono(patience.limit)))));
      return box.refusal;
    }
    box.answered.wait_for(lock, kSlice, [&] { return !box.is_busy; });
  }
  return box.result;
}

void GuardedThread::Interrupt() {
  const std::scoped_lock lock(mailbox_->mutex);
  mailbox_->refusal.Update(absl::CancelledError("the engine is stopping"));
}

void GuardedThread::OnDetach(void (*hook)()) { on_detach = hook; }

bool GuardedThread::AnyLeftBehind() { return calls_left_behind > 0; }

}  // namespace keygrove
