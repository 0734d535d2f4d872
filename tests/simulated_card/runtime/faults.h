// The parts from which faults are made. Each says on standard error that it has struck, so that a
// test can tell a fault that was survived from one that never came.
#pragma once

#include <string_view>

#include "absl/types/span.h"
#include "tests/simulated_card/runtime/settings.h"

namespace keygrove::simulated {

// Notes "WHAT blocks".
[[noreturn]] void BlockForever(std::string_view what);

// Notes "WHAT is slow, one of N at once", which shows whether slow calls overlap.
void BeSlow(std::string_view what, const Settings& settings);

// Changes the first bit of every sixteen bytes, and so of every node.
void Corrupt(absl::Span<uint8_t> bytes);

// Tells the launches of a card's self-tests from those for real keys, however many each takes. A
// self-test's seeds count upwards, as a random seed's bytes never do.
class SelfTestWatcher {
 public:
  void SeeUpload(absl::Span<const uint8_t> bytes);
  void SeeLaunch();

  // Whether a launch has followed uploads without such a seed.
  bool IsOver() const { return is_over_; }

 private:
  // Since the last launch.
  bool saw_upload_ = false;
  bool saw_counting_seed_ = false;

  bool is_over_ = false;
};

}  // namespace keygrove::simulated
