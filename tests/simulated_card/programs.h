// Runs the real programs that are linked with the simulated card.
#pragma once

#include <csignal>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>

#include "absl/time/time.h"
#include "tests/support/child.h"

namespace keygrove::simulated {

// By the names that runtime/settings.h gives, such as {{"FAULT", "hang"}}.
using Variables = std::map<std::string, std::string>;

inline constexpr char kUuidOfCard0[] = "GPU-5eed0000-0405-0607-0809-0a0b0c0d0e0f";

// The shortest of the limits on waiting for a driver is ten seconds. Work of a few milliseconds
// that ends within this has waited for none of them, and a busy machine still has ample time for
// it.
inline constexpr absl::Duration kLessThanAnyLimit = absl::Seconds(8);

// Cards that report, and whose self-tests are short even on a busy machine.
inline Variables SmallCards(Variables variables) {
  variables.insert({{"BLOCKS", "1"}, {"REPORTS", "1"}});
  return variables;
}

// For a Child, between fork and exec.
inline std::function<void()> Setting(const Variables& variables) {
  return [variables] {
    // card_test would take this test's shard and report for its own.
    for (const char* name : {"GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX", "XML_OUTPUT_FILE",
                             "TEST_PREMATURE_EXIT_FILE"}) {
      unsetenv(name);
    }
    for (const auto& [name, value] : variables) {
      setenv(("KEYGROVE_SIMULATED_" + name).c_str(), value.c_str(), /*replace=*/1);
    }
  };
}

// The first word is keygrove, keygroved, card_test or gpu.
inline Child Simulate(Words words, const Variables& variables) {
  words.front() = "tests/simulated_card/" + words.front();
  return Child(words, Setting(variables));
}

// Waits up to a minute for the text on the child's standard error.
inline testing::AssertionResult Says(const Child& child, const std::string& text) {
  const auto has_said = [&] { return child.ErrorsSoFar().find(text) != std::string::npos; };
  Eventually([&] { return has_said() || child.HasEnded(); });
  if (has_said()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "it has said only: " << child.ErrorsSoFar();
}

// Kills a child that has not ended in time, so that a hang fails its test.
inline Outcome EndOf(Child& child, int minutes = 1) {
  while (!Eventually([&] { return child.HasEnded(); })) {
    if (--minutes == 0) child.Signal(SIGKILL);
  }
  return child.Wait();
}

}  // namespace keygrove::simulated
