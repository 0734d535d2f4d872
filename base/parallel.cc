#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <thread>

#include "base/cpu_limit.h"

namespace keygrove {
namespace {

std::atomic<int> thread_limit = 0;
std::atomic<ThreadStarter> thread_starter = nullptr;

class Loop {
 public:
  Loop(Stage stage, size_t count, absl::FunctionRef<absl::Status(size_t)> body)
      : stage_(stage), body_(body), end_(count) {}

  // Indexes are handed out in order, so all below a failed one have been run.
  void Work() {
    const StageTimer timer(stage_);
    for (size_t index = next_++; index < end_; index = next_++) {
      try {
        if (absl::Status status = body_(index); !status.ok()) Fail(index, std::move(status), {});
      } catch (...) {
        Fail(index, absl::OkStatus(), std::current_exception());
      }
    }
  }

  // Once no thread works on it. The caller gets std::bad_alloc as from a loop of its own.
  absl::Status Outcome() const {
    if (exception_ != nullptr) std::rethrow_exception(exception_);
    return status_;
  }

 private:
  void Fail(size_t index, absl::Status status, std::exception_ptr exception) {
    const std::scoped_lock lock(mutex_);
    if (index >= end_) return;
    end_ = index;
    status_ = std::move(status);
    exception_ = std::move(exception);
  }

  const Stage stage_;
  const absl::FunctionRef<absl::Status(size_t)> body_;
  std::atomic<size_t> next_ = 0;
  std::atomic<size_t> end_;
  std::mutex mutex_;
  absl::Status status_;
  std::exception_ptr exception_;
};

class Pool {
 public:
  // Never waits for a helper to come, so it also ends if the pool is busy or has no threads.
  void Run(Loop& loop, int helpers) {
    Offer offer = {&loop, helpers, 0, {}};
    std::unique_lock lock(mutex_);
    offers_.push_back(&offer);
    while (threads_ < helpers && StartThread()) ++threads_;
    lock.unlock();
    for (int i = 0; i < helpers; ++i) offered_.notify_one();
    loop.Work();
    lock.lock();
    offers_.remove(&offer);
    offer.left.wait(lock, [&] { return offer.working == 0; });
  }

 private:
  struct Offer {
    Loop* loop;
    int wanted;
    int working;
    std::condition_variable left;
  };

  bool StartThread() {
    const auto start = [this] { std::thread([this] { Help(); }).detach(); };
    try {
      const ThreadStarter starter = thread_starter;
      starter != nullptr ? starter(start) : start();
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  [[noreturn]] void Help() {
    std::unique_lock lock(mutex_);
    while (true) {
      offered_.wait(lock, [&] { return !offers_.empty(); });
      Offer& offer = *offers_.front();
      if (--offer.wanted == 0) offers_.pop_front();
      ++offer.working;
      lock.unlock();
      offer.loop->Work();
      lock.lock();
      if (--offer.working == 0) offer.left.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable offered_;
  std::list<Offer*> offers_;
  int threads_ = 0;
};

}  // namespace

int ParallelThreads() {
  static const int kUsable = UsableCpuCount();
  const int limit = thread_limit;
  return limit > 0 ? limit : kUsable;
}

void LimitParallelThreads(int threads) { thread_limit = threads; }

void StartParallelThreadsWith(ThreadStarter starter) { thread_starter = starter; }

absl::Status ParallelFor(Stage stage, size_t count, absl::FunctionRef<absl::Status(size_t)> body,
                         int threads) {
  // Their threads last as long as the process. Writers mostly wait for the disk, and in the common
  // pool they would keep the other loops from the cores meanwhile.
  static Pool* const kPool = new Pool;
  static Pool* const kWriters = new Pool;
  const int most = threads > 0 ? std::min(threads, ParallelThreads()) : ParallelThreads();
  const int helpers = static_cast<int>(std::min<size_t>(most, count)) - 1;
  Loop loop(stage, count, body);
  if (helpers > 0) {
    (stage == Stage::kWrite ? kWriters : kPool)->Run(loop, helpers);
  } else {
    loop.Work();
  }
  return loop.Outcome();
}

}  // namespace keygrove
