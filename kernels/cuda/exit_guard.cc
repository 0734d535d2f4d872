#include "kernels/cuda/exit_guard.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "kernels/core/guarded_thread.h"

namespace keygrove {
namespace {

// Mostly the call is only a driver that is still waking, so it gets a second.
void ExitPastCallsLeftBehind(int status, void* /*argument*/) {
  for (int looks = 20; looks > 0 && GuardedThread::AnyLeftBehind(); --looks) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  if (!GuardedThread::AnyLeftBehind()) return;
  std::fflush(nullptr);
  _exit(status);
}

}  // namespace

void GuardExit() {
  // Handlers run last first. This one is set late, so that it comes before the driver's.
  GuardedThread::OnDetach([] { on_exit(&ExitPastCallsLeftBehind, nullptr); });
}

}  // namespace keygrove
