// All the state of the simulated runtime.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "tests/simulated_card/interpreter/kernel.h"
#include "tests/simulated_card/runtime/card.h"
#include "tests/simulated_card/runtime/handles.h"
#include "tests/simulated_card/runtime/settings.h"

// The runtime's headers leave these two for it to define.
struct CUstream_st {  // NOLINT(readability-identifier-naming)
  keygrove::simulated::Card& card;
  keygrove::simulated::Stream& stream;
};
struct CUevent_st {  // NOLINT(readability-identifier-naming)
  keygrove::simulated::Card& card;
  bool keeps_time;
  std::shared_ptr<keygrove::simulated::Mark> mark;  // Null until it is first recorded.
};

namespace keygrove::simulated {

struct PinnedMemory {
  Card& card;
  std::unique_ptr<uint8_t[], decltype(&std::free)> bytes;
  size_t size;
};

// Thread-safe.
class Machine {
 public:
  // The first call takes its settings from the environment.
  static Machine& Get();
  // For a test: as if the program had just started on another machine. No other thread may still
  // use the last one.
  static void Restart(const Settings& settings);

  // What the real runtime does in whichever call comes first.
  cudaError_t Initialize();

  const Settings& settings() const { return settings_; }
  int CountCards() const { return static_cast<int>(cards_.size()); }
  // Null if there is no such card.
  Card* CardNumbered(int number);
  // Each thread has its own, which is card 0 at first.
  Card& CurrentCard();
  static void SetCurrentCard(int number);

  // By the address of its stub on the host. Null unless nvcc's code has registered it.
  const Kernel* FindKernel(const void* stub);
  void CountAsLaunched(const void* stub);
  // The names of the registered kernels that have not been launched on this machine.
  std::set<std::string> KernelsNotLaunched();

  // Such as "streams: 2, events: 1", or empty if the program has released all that it was given.
  std::string Leftovers();

  Handles<CUstream_st> streams;
  Handles<CUevent_st> events;
  Handles<PinnedMemory> pinned;

 private:
  explicit Machine(const Settings& settings);
  static Machine*& Current();

  const Settings settings_;
  std::deque<Card> cards_;
  std::once_flag initialized_;
  std::optional<KernelLibrary> library_;

  std::mutex mutex_;
  std::set<const void*> launched_;
};

}  // namespace keygrove::simulated
