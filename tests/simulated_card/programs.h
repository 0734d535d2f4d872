// Runs the real programs that are linked with the simulated card.
#pragma once

#include <csignal>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>

#include "tests/support/child.h"

namespace keygrove::simulated {

// By the names that runtime/settings.h gives, such as {{"FAULT", "hang"}}.
using Variables = std::map<std::string, std::string>;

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

// Kills a child that has not ended within a minute, so that a hang fails its test.
inline Outcome EndOf(Child& child) {
  if (!Eventually([&] { return child.HasEnded(); })) child.Signal(SIGKILL);
  return child.Wait();
}

}  // namespace keygrove::simulated
