// Turns Ctrl-C and SIGTERM into an orderly stop.
#pragma once

#include <functional>

namespace keygrove {

// Call it before any other thread starts. A second signal kills the process at once, and so does
// the first if no thread can be started to watch for it.
void WatchStopSignals();

// The signal that has arrived, or zero.
int StopSignal();

// While it lives, a signal calls `action` on another thread instead of killing the process.
class OnStopSignal {
 public:
  explicit OnStopSignal(std::function<void()> action);
  OnStopSignal(const OnStopSignal&) = delete;
  ~OnStopSignal();
};

}  // namespace keygrove
