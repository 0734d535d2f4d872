// The shape of the simulated machine, and the fault that it has.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "tests/simulated_card/interpreter/architecture.h"

namespace keygrove::simulated {

enum class Fault : uint8_t {
  kNone,
  // When the runtime starts.
  kInitError,  // Error 802, as when a machine's fabric manager is not running.
  kInitBlocks,
  kSlowInit,
  // While a card is set up.
  kContextBlocks,
  kSlowContext,
  kBusyOnce,  // Error 46, as when another process holds the card for a moment.
  kOomOnce,
  kOom,
  // In every result, the self-test's too.
  kWrong,
  // In all work but self-tests.
  kLaunchBlocks,
  kHang,    // The launch returns, but the kernel never ends.
  kSticky,  // The kernel crashes, and every later call gives its error.
  kWrongLater,
  kCeilingHangs,  // Only in the kernel that a benchmark runs after its keys.
};

// As KEYGROVE_SIMULATED_FAULT has it, such as "init-blocks".
std::string_view NameOf(Fault fault);

// A real program takes each from the variable KEYGROVE_SIMULATED_ and the name given here.
struct Settings {
  static Settings FromEnvironment();

  // CODE: what machine_code.bzl extracted. The default is right for a test that Bazel runs.
  std::filesystem::path code = "tests/simulated_card/machine_code";
  int architecture = 90;    // ARCH
  int cards = 1;            // CARDS
  int multiprocessors = 1;  // MULTIPROCESSORS, of each card. More only make the batches larger.
  // BLOCKS: the most that a multiprocessor claims to run at once. With one, a few leaves fill a
  // card.
  int most_resident_blocks = 32;

  Fault fault = Fault::kNone;      // FAULT
  std::optional<int> faulty_card;  // FAULTY_CARD. Without it, all cards have the fault.
  // SLOW_UNTIL: a slow call lasts until this file exists. Without it, five seconds.
  std::optional<std::filesystem::path> slow_until;

  // REPORTS, 0 or 1: says when a card first has real work, and at exit what the program has not
  // released and which kernels it has not launched.
  bool reports = false;

  // Whether each card notes the cycles of its launches. It has no variable.
  bool counts_cycles = false;
};

// Stops the process unless it is one of the seven.
const Architecture& ArchitectureNumbered(int number);

}  // namespace keygrove::simulated
