// One stream of a card with its buffers: takes a batch of jobs there and brings the nodes back.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "kernels/core/backend.h"
#include "kernels/cuda/driver.h"

namespace keygrove {

// Polls until the stream is idle. Unavailable once `timeout` has passed.
absl::Status AwaitIdle(CardStream& stream, std::chrono::milliseconds timeout);

// All memory is allocated up front, because allocating or freeing waits for the whole card, hung
// kernels included. One thread at a time.
class Pipeline {
 public:
  // With these a pipeline takes 83 MiB of device memory.
  static constexpr uint32_t kMaxLeaves = 1 << 18;
  static constexpr uint32_t kMaxJobs = 1 << 14;
  static constexpr uint32_t kMaxPicks = 1 << 17;
  static constexpr uint32_t kMaxChainEnds = 1 << 19;

  static absl::StatusOr<std::unique_ptr<Pipeline>> Create(std::unique_ptr<CardStream> stream,
                                                          std::chrono::milliseconds timeout);

  // Between calls to Compute, whether a launch has still not returned.
  bool IsHung() { return !stream_->IsIdle().value_or(true); }

  // The card's `shape` decides which kernels compute the leaves.
  absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                     absl::Span<const SubtreeJob> jobs,
                                                     const BatchShape& shape);

 private:
  // An array in pinned memory and its copy on the device.
  template <class T>
  struct Mirror {
    T* host = nullptr;
    T* device = nullptr;
    uint32_t size = 0;

    DeviceArray<const T> OnDevice() const { return {device, size}; }
  };

  Pipeline(std::unique_ptr<CardStream> stream, std::chrono::milliseconds timeout);

  template <class T>
  absl::Status Allocate(Memory memory, T*& array, uint32_t size);
  template <class T>
  absl::Status Allocate(Mirror<T>& mirror, uint32_t size);
  template <class T>
  absl::Status Upload(const Mirror<T>& mirror);

  // Lays out as many of `jobs` as fit, `width` at a time, and returns their number.
  size_t Pack(absl::Span<const SubtreeJob* const> jobs, size_t width);
  void PackLeafSeeds(absl::Span<const SubtreeJob* const> jobs);
  absl::Status Enqueue(const LeafParams& params, bool abreast, uint32_t resident_threads);
  absl::Status WipeSeedsAndAwait();

  std::unique_ptr<CardStream> stream_;
  const std::chrono::milliseconds timeout_;
  Mirror<TreeInput> trees_;
  Mirror<DeviceLeafSeed> leaf_seeds_;
  Mirror<DeviceJob> jobs_;
  Mirror<uint32_t> picks_;
  Mirror<DeviceNode> picked_;
  DeviceNode* nodes_ = nullptr;  // On the device: every level, one after another.
  DeviceNode* chain_ends_ = nullptr;
  uint32_t leaves_ = 0;
};

}  // namespace keygrove
