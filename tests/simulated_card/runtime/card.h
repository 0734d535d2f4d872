// One card: its context, its memory, its streams, and the faults that strike them.
#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/types/span.h"
#include "tests/simulated_card/interpreter/grid.h"
#include "tests/simulated_card/runtime/faults.h"
#include "tests/simulated_card/runtime/settings.h"
#include "tests/simulated_card/runtime/stream.h"

namespace keygrove::simulated {

// What cudaEventRecord captures.
struct Mark {
  Stream* stream = nullptr;
  Stream::Place place = 0;
  std::chrono::steady_clock::time_point time;  // When the stream got there.
};

// Thread-safe. A call that blocks holds up every other call for this card, as a sick driver does.
class Card {
 public:
  Card(int number, const Settings& settings);

  int number() const { return number_; }
  const cudaDeviceProp& properties() const { return properties_; }

  // Makes the context, unless it has been made.
  cudaError_t Open();
  // The error of a kernel that has crashed.
  cudaError_t Health();

  cudaError_t Allocate(size_t size, uint64_t& address);
  // These two wait for all of the card's streams.
  cudaError_t Free(uint64_t address);
  cudaError_t Finish();
  size_t Allocations();

  // It lasts as long as the card, since its work goes on after cudaStreamDestroy.
  Stream& NewStream();

  // Each only adds to the stream.
  cudaError_t Upload(Stream& stream, uint64_t to, absl::Span<const uint8_t> from);
  cudaError_t Download(Stream& stream, absl::Span<uint8_t> to, uint64_t from);
  cudaError_t Fill(Stream& stream, uint64_t address, size_t size, uint8_t value);
  cudaError_t Launch(Stream& stream, const Kernel& kernel, Grid grid);
  cudaError_t Record(Stream& stream, std::shared_ptr<Mark>& mark);

  cudaError_t Poll(Stream& stream);
  cudaError_t Poll(const Mark& mark);
  bool HasReached(const Mark& mark);

  // By the model of cycles.h, for each launch that has run since the last call.
  std::vector<uint64_t> TakeCycles();

 private:
  // Whether this card has that fault. If so, says that it strikes.
  bool Strikes(Fault fault);
  bool StrikesOnce(Fault fault);

  // Adds work on a range of device memory, which must lie within one allocation.
  cudaError_t AddTransfer(Stream& stream, uint64_t address, size_t size,
                          std::function<absl::Status()> transfer);
  uint64_t AddressOfVariables(const Cubin& cubin);
  cudaError_t FinishLocked();
  // Keeps the error of a crash for all later calls.
  cudaError_t Remember(cudaError_t outcome);

  const int number_;
  const Settings settings_;
  const cudaDeviceProp properties_;

  std::mutex mutex_;
  bool has_context_ = false;
  bool has_struck_ = false;
  cudaError_t crash_ = cudaSuccess;
  bool has_real_work_ = false;
  std::map<const Stream*, SelfTestWatcher> watchers_;
  std::vector<uint64_t> cycles_;
  DeviceMemory memory_;
  std::map<const Cubin*, uint64_t> variables_;
  std::vector<std::unique_ptr<Stream>> streams_;
};

}  // namespace keygrove::simulated
