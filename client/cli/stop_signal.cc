#include "client/cli/stop_signal.h"

#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "base/program/process.h"

namespace keygrove {
namespace {

struct Watch {
  std::mutex mutex;
  int signal = 0;
  std::function<void()> action;
};

// Never destroyed: the watching thread outlives main.
Watch& TheWatch() {
  static auto* const kWatch = new Watch;
  return *kWatch;
}

[[noreturn]] void WatchForEver() {
  const int signal = AwaitStopSignal();
  {
    Watch& watch = TheWatch();
    const std::scoped_lock lock(watch.mutex);
    // With no action there is nothing half done to finish.
    if (!watch.action) DieOfSignal(signal);
    watch.signal = signal;
    watch.action();
  }
  DieOfSignal(AwaitStopSignal());
}

}  // namespace

void WatchStopSignals() {
  BlockStopSignals();
  try {
    std::thread(&WatchForEver).detach();
  } catch (const std::system_error&) {
    UnblockStopSignals();
  }
}

int StopSignal() {
  const std::scoped_lock lock(TheWatch().mutex);
  return TheWatch().signal;
}

OnStopSignal::OnStopSignal(std::function<void()> action) {
  const std::scoped_lock lock(TheWatch().mutex);
  TheWatch().action = std::move(action);
}

OnStopSignal::~OnStopSignal() {
  const std::scoped_lock lock(TheWatch().mutex);
  TheWatch().action = nullptr;
}

}  // namespace keygrove
