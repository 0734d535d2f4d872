#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <thread>

#include "base/cpu_limit.h"
#include "base/parallel_loop.h"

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

  void HandOutNoMore() { next_ = end_.load(); }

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
  // For as long as it exists, up to `helpers` of the pool's threads work on the loop. Nothing waits
  // for one to come, so the loop also ends if the pool is busy or has no threads.
  class Offer {
   public:
    Offer(Pool& pool, Loop& loop, int helpers) : pool_(pool), loop_(loop), wanted_(helpers) {
      std::unique_lock lock(pool_.mutex_);
      pool_.offers_.push_back(this);
      while (pool_.threads_ < helpers && pool_.StartThread()) ++pool_.threads_;
      lock.unlock();
      for (int i = 0; i < helpers; ++i) pool_.offered_.notify_one();
    }

    ~Offer() {
      loop_.HandOutNoMore();
      std::unique_lock lock(pool_.mutex_);
      pool_.offers_.remove(this);
      left_.wait(lock, [&] { return working_ == 0; });
    }

   private:
    friend class Pool;

    Pool& pool_;
    Loop& loop_;
    int wanted_;
    int working_ = 0;
    std::condition_variable left_;
  };

 private:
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
      if (--offer.wanted_ == 0) offers_.pop_front();
      ++offer.working_;
      lock.unlock();
      offer.loop_.Work();
      lock.lock();
      if (--offer.working_ == 0) offer.left_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable offered_;
  std::list<Offer*> offers_;
  int threads_ = 0;
};

}  // namespace

class SharedLoop {
 public:
  SharedLoop(Stage stage, size_t count, absl::FunctionRef<absl::Status(size_t)> body, int threads)
      : loop_(stage, count, body) {
    // Their threads last as long as the process. Writers mostly wait for the disk, and in the
    // common pool they would keep the other loops from the cores meanwhile.
    static Pool* const kPool = new Pool;
    static Pool* const kWriters = new Pool;
    const int most = threads > 0 ? std::min(threads, ParallelThreads()) : ParallelThreads();
    const int helpers = static_cast<int>(std::min<size_t>(most, count)) - 1;
    if (helpers > 0) offer_.emplace(stage == Stage::kWrite ? *kWriters : *kPool, loop_, helpers);
  }

  absl::Status Finish() {
    loop_.Work();
    offer_.reset();
    return loop_.Outcome();
  }

 private:
  Loop loop_;
  std::optional<Pool::Offer> offer_;
};

int ParallelThreads() {
  static const int kUsable = UsableCpuCount();
  const int limit = thread_limit;
  return limit > 0 ? limit : kUsable;
}

void LimitParallelThreads(int threads) { thread_limit = threads; }

void StartParallelThreadsWith(ThreadStarter starter) { thread_starter = starter; }

absl::Status ParallelFor(Stage stage, size_t count, absl::FunctionRef<absl::Status(size_t)> body,
                         int threads) {
  return SharedLoop(stage, count, body, threads).Finish();
}

ParallelLoop::ParallelLoop(Stage stage, size_t count, std::function<absl::Status(size_t)> body,
                           int threads)
    : body_(std::move(body)), loop_(std::make_unique<SharedLoop>(stage, count, body_, threads)) {}

ParallelLoop::~ParallelLoop() = default;

absl::Status ParallelLoop::Finish() { return loop_->Finish(); }

}  // namespace keygrove
