// Plain threads whose stacks and failures do not depend on the program that they run in.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <functional>
#include <memory>

#include "absl/functional/function_ref.h"

namespace keygrove {

// Many times what the kernels and OpenSSL take.
inline constexpr size_t kWorkerStack = size_t{1} << 20;

// Has a stack of kWorkerStack, whatever the process's default is. Its destructor joins it.
class PlainThread {
 public:
  // Null if the system has no thread or no memory to give.
  static std::unique_ptr<PlainThread> Start(std::function<void()> work);
  ~PlainThread();

 private:
  explicit PlainThread(std::function<void()> work) : work_(std::move(work)) {}

  const std::function<void()> work_;
  pthread_t id_ = {};
  bool is_running_ = false;
};

// Calls `work` on this thread and on as many more as can be started, up to `threads` in all.
// Returns when every call has.
using Team = void (*)(int threads, absl::FunctionRef<void()> work);

void PlainTeam(int threads, absl::FunctionRef<void()> work);

// How many of `wanted` more threads could run at once. Limits come from many places and are shared
// with other processes, so it starts them to find out.
size_t CountStartableThreads(size_t wanted);

}  // namespace keygrove
