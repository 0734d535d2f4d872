// CPU time by stage, for the benchmark of the host. Only work that all cores can share is timed, so
// the rest of a process's time is its serial part.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace keygrove {

enum class Stage : uint8_t { kPlan, kKernels, kMerge, kCheck, kSeal, kOpen, kWrite, kName, kEnter };

inline constexpr std::array<const char*, 9> kStageNames = {
    "plan", "kernels", "merge", "check", "seal", "open", "write", "name", "enter"};

// Until this is called, a StageTimer reads no clock.
void StartTimingStages();

// In seconds, for all threads, in the order of Stage.
std::array<double, kStageNames.size()> StageSeconds();

// Charges this thread's time to a stage, but for the time of timers within it.
class StageTimer {
 public:
  explicit StageTimer(Stage stage);
  StageTimer(const StageTimer&) = delete;
  StageTimer& operator=(const StageTimer&) = delete;
  ~StageTimer();

 private:
  bool is_on_;
  std::optional<Stage> outer_;
};

}  // namespace keygrove
