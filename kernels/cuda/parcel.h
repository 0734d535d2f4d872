// The jobs of one trip to a card as flat memory: one copy takes them there, and one brings their
// nodes back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "kernels/core/backend.h"
#include "kernels/cuda/device/launch.h"

namespace keygrove {

// Where everything lies. The input has the seeds first, and the output the nodes.
struct ParcelLayout {
  static constexpr uint32_t kMaxLeaves = 1 << 19;
  static constexpr uint32_t kMaxNodes = 2 * kMaxLeaves;
  static constexpr size_t kMaxInputBytes = 4 << 20;
  static constexpr size_t kMaxOutputBytes = 8 << 20;

  size_t seeds_start() const { return jobs * sizeof(TreeInput); }
  size_t secret_bytes() const { return seeds_start() + leaf_seeds() * sizeof(DeviceLeafSeed); }
  size_t signings_start() const { return secret_bytes() + jobs * sizeof(DeviceJob); }
  size_t picks_start() const { return signings_start() + signings * sizeof(DeviceSigning); }
  size_t input_bytes() const { return picks_start() + picks * sizeof(uint32_t); }
  size_t output_bytes() const { return (picks + signings * params.chains) * params.n; }
  size_t leaf_seeds() const { return HasSeedPerLeaf(params) ? leaves : 0; }

  // With the arrays that a copy of the input at `input` holds.
  LaunchArgs ArgsFor(const uint8_t* input) const;

  LeafParams params;
  bool abreast = false;
  uint32_t height = 0;  // Of the tallest job.
  size_t jobs = 0;
  size_t leaves = 0;
  size_t picks = 0;
  size_t signings = 0;
};

class Parcel {
 public:
  // Divides the jobs among as few parcels as it can. `all` must outlive them. An error if one job
  // alone is too large.
  static absl::StatusOr<std::vector<Parcel>> Split(const LeafParams& params,
                                                   absl::Span<const SubtreeJob> all,
                                                   const BatchShape& shape);

  const ParcelLayout& layout() const { return layout_; }

  // Whoever gives the memory must wipe its secret bytes.
  void Pack(uint8_t* input) const;
  // Fills its jobs' places among the results of all.
  void Unpack(const uint8_t* output, absl::Span<SubtreeResult> results) const;

 private:
  using Jobs = absl::Span<const SubtreeJob* const>;

  Parcel(const LeafParams& params, bool abreast, const SubtreeJob* first_of_all)
      : layout_{params, abreast}, first_of_all_(first_of_all) {}

  bool AddIfTheyFit(Jobs group);
  bool SignsNext(size_t job) const;

  ParcelLayout layout_;
  const SubtreeJob* first_of_all_;
  std::vector<const SubtreeJob*> jobs_;  // Tallest first.
};

// A thread for each leaf would leave most of the card idle.
constexpr bool AreFewLeaves(uint64_t leaves, const BatchShape& shape) {
  return leaves <= shape.lanes / 4;
}

}  // namespace keygrove
