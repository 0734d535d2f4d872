#include "base/stage_time.h"

#include <atomic>
#include <ctime>
#include <utility>

namespace keygrove {
namespace {

std::atomic<bool> stages_are_timed = false;
std::array<std::atomic<int64_t>, kStageNames.size()> stage_nanoseconds = {};

// Returns the stage that this thread leaves.
std::optional<Stage> EnterStage(std::optional<Stage> next) {
  thread_local std::optional<Stage> current;
  thread_local int64_t entered = 0;
  timespec time = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  const int64_t now = time.tv_sec * 1'000'000'000 + time.tv_nsec;
  if (current.has_value()) stage_nanoseconds.at(static_cast<size_t>(*current)) += now - entered;
  entered = now;
  return std::exchange(current, next);
}

}  // namespace

void StartTimingStages() { stages_are_timed = true; }

std::array<double, kStageNames.size()> StageSeconds() {
  std::array<double, kStageNames.size()> seconds = {};
  for (size_t i = 0; i < seconds.size(); ++i) {
    seconds.at(i) = static_cast<double>(stage_nanoseconds.at(i)) / 1e9;
  }
  return seconds;
}

StageTimer::StageTimer(Stage stage) : is_on_(stages_are_timed) {
  if (is_on_) outer_ = EnterStage(stage);
}

StageTimer::~StageTimer() {
  if (is_on_) EnterStage(outer_);
}

}  // namespace keygrove
