// The one thin interface through which the host side reaches a card: real, or emulated.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "kernels/cuda/device/launch.h"

namespace keygrove {

enum class Memory : uint8_t { kDevice, kPinned };

// Operations are queued and run in order, some time before HasPassed says so. One thread at a time
// may queue them, while others ask that.
class CardStream {
 public:
  static constexpr int kMarks = 2;

  // Frees the stream's memory, which blocks until the whole card is idle.
  virtual ~CardStream() = default;

  virtual absl::StatusOr<void*> Allocate(Memory memory, size_t size) = 0;

  virtual absl::Status CopyToDevice(void* device, const void* pinned, size_t size) = 0;
  virtual absl::Status CopyToHost(void* pinned, const void* device, size_t size) = 0;
  virtual absl::Status Zero(void* device, size_t size) = 0;
  virtual absl::Status Launch(KernelKind kind, const LaunchArgs& args) = 0;

  // Moves one of the stream's marks behind all that has been queued.
  virtual absl::Status SetMark(int mark) = 0;
  // Does not wait for the card. An error is that of a queued operation.
  virtual absl::StatusOr<bool> HasPassed(int mark) = 0;
};

struct CardFacts {
  std::string model;
  int compute_capability = 0;  // 90 for sm_90.
  std::string identity;        // As nvidia-smi has it, whose numbers may be others.
};

// Thread-safe. Any call to a sick driver may block for ever. Aborted means a passing error.
class CardDriver {
 public:
  virtual ~CardDriver() = default;

  // 13000 for CUDA 13.0; zero without a driver.
  virtual int Version() = 0;
  virtual absl::StatusOr<int> CountCards() = 0;
  virtual absl::StatusOr<CardFacts> Describe(int card) = 0;

  // How many of this kernel's threads the card runs at once; zero if there is no such kernel.
  virtual absl::StatusOr<uint32_t> ResidentThreads(int card, KernelKind kind,
                                                   const LeafParams& params, uint32_t variant) = 0;

  // The stream may outlive the caller's hold on the driver.
  virtual absl::StatusOr<std::unique_ptr<CardStream>> OpenStream(int card) = 0;
};

// An error in a build without CUDA.
absl::StatusOr<std::shared_ptr<CardDriver>> OpenCudaDriver();

}  // namespace keygrove
