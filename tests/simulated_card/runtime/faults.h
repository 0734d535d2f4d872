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

// Tells a stream's batches of self-tests from its real work, however many launches each takes. A
// self-test uploads a seed whose bytes count upwards, as a random seed's never do.
class SelfTestWatcher {
 public:
  void SeeUpload(absl::Span<const uint8_t> bytes);
  // Each batch ends with one.
  void SeeDownload() { is_self_test_ = false; }

  bool is_self_test() const { return is_self_test_; }

 private:
  bool is_self_test_ = false;
};

}  // namespace keygrove::simulated
