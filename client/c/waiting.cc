#include "client/c/waiting.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/threads/fork_gate.h"

namespace keygrove::c {

absl::Status Busy() { return Failure(KEYGROVE_BUSY, "another process has the key or its mark"); }

absl::Status WhenFree(bool may_wait, absl::FunctionRef<absl::Status()> attempt) {
  constexpr std::chrono::milliseconds kLongestPause(100);
  for (std::chrono::milliseconds pause(1);; pause = std::min(2 * pause, kLongestPause)) {
    absl::Status status = attempt();
    if (!may_wait || CodeOf(status) != KEYGROVE_BUSY) return status;
    const ForkGate gate = ForkGate::LetGo();
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace keygrove::c
