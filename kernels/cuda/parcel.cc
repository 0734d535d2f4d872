#include "kernels/cuda/parcel.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "schemes/core/node.h"

namespace keygrove {
namespace {

template <class T>
DeviceArray<const T> ArrayAt(const uint8_t* start, size_t size) {
  return {reinterpret_cast<const T*>(start), static_cast<uint32_t>(size)};
}

template <class T>
void Put(uint8_t*& place, const T& value) {
  std::memcpy(place, &value, sizeof(value));
  place += sizeof(value);
}

void CountIn(ParcelLayout& layout, const SubtreeJob& job) {
  layout.height = std::max(layout.height, job.root.level);
  ++layout.jobs;
  layout.leaves += LeavesUnder(job.root);
  layout.picks += 1 + job.wanted.size();
}

bool Fits(const ParcelLayout& layout) {
  return layout.leaves <= ParcelLayout::kMaxLeaves &&
         layout.input_bytes() <= ParcelLayout::kMaxInputBytes &&
         layout.output_bytes() <= ParcelLayout::kMaxOutputBytes;
}

// Each list has its tallest jobs first.
struct SortedJobs {
  std::vector<const SubtreeJob*> abreast;  // In groups of kWarpSize.
  std::vector<const SubtreeJob*> alone;
};

SortedJobs SortJobs(const LeafParams& params, absl::Span<const SubtreeJob> jobs,
                    const BatchShape& shape) {
  std::vector<const SubtreeJob*> all(jobs.size());
  std::ranges::transform(jobs, all.begin(), [](const SubtreeJob& job) { return &job; });
  const auto group_starts = [&](size_t first) {
    if (shape.keys_abreast == 1 || !StartAbreast(jobs.subspan(first), kWarpSize)) return false;
    ParcelLayout group = {params};
    for (const SubtreeJob& job : jobs.subspan(first, kWarpSize)) CountIn(group, job);
    return Fits(group);
  };
  SortedJobs sorted;
  uint64_t leaves_abreast = 0;
  for (size_t i = 0; i < jobs.size();) {
    if (group_starts(i)) {
      sorted.abreast.insert(sorted.abreast.end(), &all[i], &all[i] + kWarpSize);
      leaves_abreast += uint64_t{kWarpSize} * LeavesUnder(jobs[i].root);
      i += kWarpSize;
    } else {
      sorted.alone.push_back(all[i++]);
    }
  }
  if (AreFewLeaves(leaves_abreast, shape)) sorted = {{}, std::move(all)};
  for (std::vector<const SubtreeJob*>* list : {&sorted.abreast, &sorted.alone}) {
    std::ranges::stable_sort(*list, std::greater(),
                             [](const SubtreeJob* job) { return job->root.level; });
  }
  return sorted;
}

}  // namespace

LaunchArgs ParcelLayout::ArgsFor(const uint8_t* input) const {
  LaunchArgs args;
  args.params = params;
  args.leaves = leaves;
  args.trees = ArrayAt<TreeInput>(input, jobs);
  args.leaf_seeds = ArrayAt<DeviceLeafSeed>(input + seeds_start(), leaf_seeds());
  args.jobs = ArrayAt<DeviceJob>(input + secret_bytes(), jobs);
  args.signings = ArrayAt<DeviceSigning>(input + signings_start(), signings);
  args.picks = ArrayAt<uint32_t>(input + picks_start(), picks);
  return args;
}

absl::StatusOr<std::vector<Parcel>> Parcel::Split(const LeafParams& params,
                                                  absl::Span<const SubtreeJob> all,
                                                  const BatchShape& shape) {
  const SortedJobs sorted = SortJobs(params, all, shape);
  std::vector<Parcel> parcels;
  for (const bool abreast : {true, false}) {
    const size_t width = abreast ? kWarpSize : 1;
    for (Jobs rest = abreast ? sorted.abreast : sorted.alone; !rest.empty();) {
      Parcel parcel(params, abreast, all.data());
      while (!rest.empty() && parcel.AddIfTheyFit(rest.first(width))) rest.remove_prefix(width);
      if (parcel.jobs_.empty()) return absl::InternalError("a job is too large for the card");
      parcels.push_back(std::move(parcel));
    }
  }
  return parcels;
}

bool Parcel::AddIfTheyFit(Jobs group) {
  ParcelLayout larger = layout_;
  const size_t before = jobs_.size();
  for (const SubtreeJob* job : group) {
    CountIn(larger, *job);
    jobs_.push_back(job);
    if (jobs_.size() > 1 && SignsNext(jobs_.size() - 2)) ++larger.signings;
  }
  const bool fit = Fits(larger);
  if (fit) {
    layout_ = larger;
  } else {
    jobs_.resize(before);
  }
  return fit;
}

bool Parcel::SignsNext(size_t job) const {
  const std::optional<RootSigning>& signing = jobs_[job]->signing;
  if (!signing.has_value() || job + 1 == jobs_.size()) return false;
  const SubtreeJob& next = *jobs_[job + 1];
  return next.tree == signing->below && next.root.level == next.tree->height;
}

void Parcel::Pack(uint8_t* input) const {
  uint8_t* trees = input;
  uint8_t* seeds = input + layout_.seeds_start();
  uint8_t* jobs = input + layout_.secret_bytes();
  uint8_t* signings = input + layout_.signings_start();
  uint8_t* picks = input + layout_.picks_start();
  uint32_t first_place = 0;
  for (uint32_t i = 0; i < jobs_.size(); ++i) {
    const SubtreeJob& job = *jobs_[i];
    Put(trees, *job.tree);
    if (HasSeedPerLeaf(layout_.params)) {
      seeds = std::ranges::copy(LeafSeedsOf(job).Reveal(), seeds).out;
    }
    Put(jobs, DeviceJob{first_place, FirstLeafUnder(job.root), job.root.level});
    const auto pick = [&](NodeId id) {
      const uint32_t leaf_place = first_place + FirstLeafUnder(id) - FirstLeafUnder(job.root);
      Put(picks, LevelStart(ParcelLayout::kMaxNodes, id.level) + (leaf_place >> id.level));
    };
    pick(job.root);
    std::ranges::for_each(job.wanted, pick);
    first_place += LeavesUnder(job.root);
    if (SignsNext(i)) {
      const uint32_t level = jobs_[i + 1]->root.level;
      const uint32_t root = LevelStart(ParcelLayout::kMaxNodes, level) + (first_place >> level);
      Put(signings, DeviceSigning{i, job.signing->leaf, root});
    }
  }
}

void Parcel::Unpack(const uint8_t* output, absl::Span<SubtreeResult> results) const {
  const size_t n = layout_.params.n;
  const size_t signature_size = layout_.params.chains * n;
  const uint8_t* signatures = output + layout_.picks * n;
  const auto take = [&](Node& node) {
    CopyValue(output, static_cast<int>(n), node.bytes);
    output += n;
  };
  for (size_t i = 0; i < jobs_.size(); ++i) {
    SubtreeResult& result = results[jobs_[i] - first_of_all_];
    take(result.root);
    result.wanted.resize(jobs_[i]->wanted.size());
    std::ranges::for_each(result.wanted, take);
    if (SignsNext(i)) {
      result.one_time_signature.assign(signatures, signatures + signature_size);
      signatures += signature_size;
    }
  }
}

}  // namespace keygrove
