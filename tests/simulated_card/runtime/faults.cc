#include "tests/simulated_card/runtime/faults.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tests/simulated_card/interpreter/stop.h"

namespace keygrove::simulated {

void BlockForever(std::string_view what) {
  Note(absl::StrCat(what, " blocks"));
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

void BeSlow(std::string_view what, const Settings& settings) {
  static std::atomic<int> slow_calls = 0;
  Note(absl::StrCat(what, " is slow, one of ", ++slow_calls, " at once"));
  if (settings.slow_until.has_value()) {
    while (!std::filesystem::exists(*settings.slow_until)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  } else {
    std::this_thread::sleep_for(std::chrono::seconds(5));
  }
  --slow_calls;
}

void Corrupt(absl::Span<uint8_t> bytes) {
  for (size_t i = 0; i < bytes.size(); i += 16) bytes[i] ^= 1;
}

void SelfTestWatcher::SeeUpload(absl::Span<const uint8_t> bytes) {
  constexpr uint8_t kPartOfTheSeed[] = {4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  is_self_test_ |= !std::ranges::search(bytes, kPartOfTheSeed).empty();
}

}  // namespace keygrove::simulated
