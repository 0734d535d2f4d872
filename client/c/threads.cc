#include "client/c/threads.h"

#include <algorithm>
#include <future>
#include <system_error>
#include <thread>
#include <vector>

#include "base/cpu_limit.h"
#include "engine/engine.h"

namespace keygrove::c {

absl::StatusOr<int> StartableThreads(uint64_t most) {
  const uint64_t cpus = std::min(UsableCpuCount(), kMaxThreads);
  const size_t wanted = most == 0 ? cpus : std::min(most, cpus);
  std::vector<std::jthread> threads;
  threads.reserve(wanted);
  std::promise<void> all_started;  // Its end releases the threads, before they are joined.
  const std::shared_future<void> end = all_started.get_future();
  try {
    while (threads.size() < wanted) threads.emplace_back([end] { end.wait(); });
  } catch (const std::system_error&) {
    if (threads.empty()) return absl::UnavailableError("no thread can be started");
  }
  return static_cast<int>(threads.size());
}

}  // namespace keygrove::c
