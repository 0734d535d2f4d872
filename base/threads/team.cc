#include "base/threads/team.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <mutex>
#include <new>
#include <utility>
#include <vector>

namespace keygrove {
namespace {

struct TrialThread {
  // Not std::thread, which frees memory in the new thread and so gives it an arena.
  static void* Wait(void* argument) {
    TrialThread& self = *static_cast<TrialThread*>(argument);
    self.task = static_cast<pid_t>(syscall(SYS_gettid));
    const std::scoped_lock passed(*self.barrier);
    return nullptr;
  }

  // A thread counts against the limits for a moment after it has been joined.
  void AwaitEnd() const {
    constexpr int kMostTurns = 10'000;  // A debugger may keep it for longer.
    pthread_join(id, nullptr);
    for (int turn = 0; turn < kMostTurns && syscall(SYS_tgkill, getpid(), task, 0) == 0; ++turn) {
      sched_yield();
    }
  }

  std::mutex* barrier = nullptr;
  pthread_t id = {};
  pid_t task = 0;
};

}  // namespace

std::unique_ptr<PlainThread> PlainThread::Start(std::function<void()> work) {
  std::unique_ptr<PlainThread> thread(new (std::nothrow) PlainThread(std::move(work)));
  pthread_attr_t attributes;
  if (thread == nullptr || pthread_attr_init(&attributes) != 0) return nullptr;
  pthread_attr_setstacksize(&attributes, kWorkerStack);
  const auto run = [](void* self) -> void* {
    static_cast<PlainThread*>(self)->work_();
    return nullptr;
  };
  thread->is_running_ = pthread_create(&thread->id_, &attributes, run, thread.get()) == 0;
  pthread_attr_destroy(&attributes);
  return thread->is_running_ ? std::move(thread) : nullptr;
}

PlainThread::~PlainThread() {
  if (is_running_) pthread_join(id_, nullptr);
}

// Each thread starts the next, so no list of them needs memory.
void PlainTeam(int threads, absl::FunctionRef<void()> work) {
  const auto rest = [&] { PlainTeam(threads - 1, work); };
  const auto next = threads > 1 ? PlainThread::Start(std::cref(rest)) : nullptr;
  work();
}

size_t CountStartableThreads(size_t wanted) {
  std::mutex barrier;
  std::vector<TrialThread> trials(wanted, {&barrier});
  size_t started = 0;
  barrier.lock();
  while (started < wanted &&
         pthread_create(&trials[started].id, nullptr, &TrialThread::Wait, &trials[started]) == 0) {
    ++started;
  }
  barrier.unlock();
  for (size_t i = 0; i < started; ++i) trials[i].AwaitEnd();
  return started;
}

}  // namespace keygrove
