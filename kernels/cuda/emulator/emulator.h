// A CardDriver that runs the kernel bodies on the CPU. For tests: it is slow, and never a GPU
// figure.
//
// It is stricter than a card. Threads run in shuffled order, fresh memory holds garbage, queued
// operations wait until the host asks, and a pointer into the wrong memory is an error. So is a
// race within a warp; emulated_warp.h says how that is found.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/bytes.h"
#include "kernels/cuda/driver.h"

namespace keygrove {

enum class LaunchFault : uint8_t {
  kNone,
  kRefused,    // The launch call fails.
  kCrash,      // The error surfaces later, as a kernel's would.
  kHang,       // The stream never becomes idle again.
  kSlow,       // The stream stays busy for `slow_launch`.
  kFlipFirst,  // One bit of the first leaf is wrong.
  kFlipAll,    // One bit of every leaf is wrong.
};

struct EmulatorOptions {
  int driver_version = 13000;
  int cards = 1;
  int compute_capability = 90;
  size_t device_memory = size_t{1} << 30;  // For each card.
  uint32_t resident_threads = 32;
  uint32_t variants = 1;  // Of the leaves kernels. They differ only in LaunchArgs::variant.
  std::chrono::milliseconds slow_launch{0};

  // Asked at every launch, from several threads.
  std::function<LaunchFault(int card, KernelKind kind, const LaunchArgs& args)> fault = nullptr;

  std::optional<uint32_t> omitted_barrier = std::nullopt;  // As in RunEmulatedWarp.
};

class Emulator : public CardDriver {
 public:
  static std::shared_ptr<Emulator> Create(EmulatorOptions options);

  // Searches all device and pinned memory. Call it while no stream is in use.
  virtual bool MemoryHolds(ByteView bytes) = 0;
};

}  // namespace keygrove
