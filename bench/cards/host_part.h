// What the host does for a batch on a real card, so that a stand-in costs it as much.
#pragma once

#include <algorithm>
#include <vector>

#include "base/stage_time.h"
#include "bench/measure.h"
#include "kernels/cuda/parcel.h"

namespace keygrove {

// Packs and unpacks the jobs, which counts as merging. The results have the right sizes, and no
// meaning.
inline std::vector<SubtreeResult> DoHostPart(const LeafParams& params,
                                             absl::Span<const SubtreeJob> jobs,
                                             const BatchShape& shape) {
  const StageTimer timer(Stage::kMerge);
  thread_local Bytes pinned(std::max(ParcelLayout::kMaxInputBytes, ParcelLayout::kMaxOutputBytes));
  std::vector<SubtreeResult> results(jobs.size());
  for (const Parcel& parcel : OrDie(Parcel::Split(params, jobs, shape))) {
    parcel.Pack(pinned.data());
    parcel.Unpack(pinned.data(), absl::MakeSpan(results));
    Wipe(pinned.data(), parcel.layout().secret_bytes());
  }
  return results;
}

}  // namespace keygrove
