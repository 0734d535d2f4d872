// A thread for calls that may never return, such as those into a sick GPU driver. Whoever waits for
// one can give up, and leave the thread behind.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <thread>

#include "absl/status/status.h"

namespace keygrove {

struct Patience {
  std::chrono::milliseconds limit;
  std::chrono::milliseconds after_interrupt{0};
  // For a call that should end sooner than a sleeping thread wakes: how long to wait awake.
  std::chrono::microseconds awake{0};
};

// One caller at a time, but for Interrupt.
class GuardedThread {
 public:
  GuardedThread();
  // Detaches the thread while AnyLeftBehind, and otherwise joins it.
  ~GuardedThread();

  // `call` must own all that it touches, since it may outlive its caller. Unavailable if it takes
  // too long, and from then on.
  absl::Status Run(std::function<absl::Status()> call, Patience patience);

  // Makes the present Run and all later ones give up, with Cancelled.
  void Interrupt();

  // Whether any call in this process has been given up and has not returned.
  static bool AnyLeftBehind();
  // Has `hook` called whenever a thread is detached.
  static void OnDetach(void (*hook)());

 private:
  struct Mailbox;

  const std::shared_ptr<Mailbox> mailbox_;
  std::thread thread_;
};

}  // namespace keygrove
