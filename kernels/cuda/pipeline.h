// One stream of a card with its buffers: queues the kernels for a parcel, and waits for its nodes.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/core/backend.h"
#include "kernels/cuda/driver.h"
#include "kernels/cuda/parcel.h"

namespace keygrove {

// What a card has for one kind of leaf.
struct CardKernels {
  struct Variants {
    std::vector<uint32_t> resident_threads;  // For each. Empty if there is no such kernel.
    uint32_t in_use = 0;
  };

  BatchShape shape() const;

  Variants alone;
  Variants abreast;
  uint32_t max_leaves = 0;
  bool has_chains = false;
  bool has_l_trees = false;
  uint32_t ceiling_threads = 0;
};

// Such a parcel is back within a millisecond or two, so those who wait for it stay awake.
std::chrono::microseconds TimeToStayAwake(const ParcelLayout& parcel, const CardKernels& kernels);

// Each slot has pinned memory of its own, so that its parcel can wait in the stream behind another
// slot's. They share the card's memory. One thread for each slot.
//
// All memory is allocated up front, because allocating or freeing waits for the whole card, hung
// kernels included.
class Pipeline {
 public:
  static constexpr int kSlots = CardStream::kMarks;

  // A slot's work fails with Unavailable if the card takes longer than `timeout`.
  static absl::StatusOr<std::unique_ptr<Pipeline>> Create(std::unique_ptr<CardStream> stream,
                                                          std::chrono::milliseconds timeout);

  uint8_t* input(int slot) { return inputs_.at(slot); }
  const uint8_t* output(int slot) const { return outputs_.at(slot); }

  // From the slot's input to its output. Leaves no seed in the card's memory.
  absl::Status Compute(int slot, const ParcelLayout& parcel, const CardKernels& kernels);

  // Returns its seconds. The output is the last thread's value, to check the work.
  absl::StatusOr<double> RunCeiling(int slot, HashFunction hash, uint32_t threads, uint32_t steps);

 private:
  Pipeline(std::unique_ptr<CardStream> stream, std::chrono::milliseconds timeout);

  template <class T>
  absl::Status Allocate(Memory memory, T*& array, size_t size);

  absl::Status Queue(int slot, const ParcelLayout& parcel, const CardKernels& kernels);
  absl::Status QueueLeaves(LaunchArgs args, bool abreast, const CardKernels& kernels);
  absl::Status Launch(KernelKind kind, LaunchArgs args, size_t threads, uint32_t phases = 1);
  absl::Status Await(int slot, std::chrono::microseconds awake);

  const std::unique_ptr<CardStream> stream_;
  const std::chrono::milliseconds timeout_;
  std::mutex queuing_;
  std::array<uint8_t*, kSlots> inputs_ = {};
  std::array<uint8_t*, kSlots> outputs_ = {};

  // On the card.
  uint8_t* input_ = nullptr;
  DeviceNode* chain_ends_ = nullptr;
  DeviceNode* nodes_ = nullptr;
  PackedWord* packed_ = nullptr;
};

}  // namespace keygrove
