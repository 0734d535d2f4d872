#include "kernels/cuda/pipeline.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/secret.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr uint32_t kMaxNodes = 2 * Pipeline::kMaxLeaves;

constexpr uint32_t LevelStart(uint32_t level) { return kMaxNodes - (kMaxNodes >> level); }

// A thread for each leaf would leave most of the card idle.
bool AreFewLeaves(uint64_t leaves, uint32_t resident_threads) {
  return leaves <= resident_threads / 4;
}

// Whether the buffers take `jobs` besides so many leaves and picks.
bool Fit(absl::Span<const SubtreeJob* const> jobs, uint64_t leaves, uint64_t picks) {
  for (const SubtreeJob* job : jobs) {
    leaves += LeavesUnder(job->root);
    picks += 1 + job->wanted.size();
  }
  return leaves <= Pipeline::kMaxLeaves && picks <= Pipeline::kMaxPicks;
}

// Each list has its tallest jobs first.
struct SortedJobs {
  std::vector<const SubtreeJob*> abreast;  // In groups of kWarpSize.
  std::vector<const SubtreeJob*> alone;
};

SortedJobs SortJobs(absl::Span<const SubtreeJob> jobs, const BatchShape& shape) {
  std::vector<const SubtreeJob*> all(jobs.size());
  std::ranges::transform(jobs, all.begin(), [](const SubtreeJob& job) { return &job; });
  SortedJobs sorted;
  uint64_t leaves_abreast = 0;
  for (size_t i = 0; i < jobs.size();) {
    const auto group = absl::MakeConstSpan(all).subspan(i, kWarpSize);
    if (shape.likes_keys_abreast && StartAbreast(jobs.subspan(i), kWarpSize) && Fit(group, 0, 0)) {
      sorted.abreast.insert(sorted.abreast.end(), group.begin(), group.end());
      leaves_abreast += uint64_t{kWarpSize} * LeavesUnder(jobs[i].root);
      i += kWarpSize;
    } else {
      sorted.alone.push_back(all[i++]);
    }
  }
  if (AreFewLeaves(leaves_abreast, shape.lanes)) sorted = {{}, std::move(all)};
  for (std::vector<const SubtreeJob*>* list : {&sorted.abreast, &sorted.alone}) {
    std::ranges::stable_sort(*list, std::greater(),
                             [](const SubtreeJob* job) { return job->root.level; });
  }
  return sorted;
}

}  // namespace

absl::Status AwaitIdle(CardStream& stream, std::chrono::milliseconds timeout) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  while (true) {
    // Read before the query, so that a process that was suspended does not blame the card.
    const Clock::duration waited = Clock::now() - start;
    KG_ASSIGN_OR_RETURN(const bool idle, stream.IsIdle());
    if (idle) return absl::OkStatus();
    if (waited > timeout) {
      return absl::UnavailableError(
          absl::StrCat("a launch did not finish within ", timeout.count(), " ms"));
    }
    // Oversleeps by a thirtieth at most, and leaves the core to the CPU's own jobs.
    std::this_thread::sleep_for(
        std::min<Clock::duration>(waited / 30, std::chrono::milliseconds(5)));
  }
}

Pipeline::Pipeline(std::unique_ptr<CardStream> stream, std::chrono::milliseconds timeout)
    : stream_(std::move(stream)), timeout_(timeout) {}

template <class T>
absl::Status Pipeline::Allocate(Memory memory, T*& array, uint32_t size) {
  KG_ASSIGN_OR_RETURN(void* address, stream_->Allocate(memory, size * sizeof(T)));
  array = static_cast<T*>(address);
  return absl::OkStatus();
}

template <class T>
absl::Status Pipeline::Allocate(Mirror<T>& mirror, uint32_t size) {
  KG_RETURN_IF_ERROR(Allocate(Memory::kDevice, mirror.device, size));
  return Allocate(Memory::kPinned, mirror.host, size);
}

template <class T>
absl::Status Pipeline::Upload(const Mirror<T>& mirror) {
  return stream_->CopyToDevice(mirror.device, mirror.host, mirror.size * sizeof(T));
}

absl::StatusOr<std::unique_ptr<Pipeline>> Pipeline::Create(std::unique_ptr<CardStream> stream,
                                                           std::chrono::milliseconds timeout) {
  std::unique_ptr<Pipeline> self(new Pipeline(std::move(stream), timeout));
  KG_RETURN_IF_ERROR(self->Allocate(self->trees_, kMaxJobs));
  KG_RETURN_IF_ERROR(self->Allocate(self->leaf_seeds_, kMaxLeaves));
  KG_RETURN_IF_ERROR(self->Allocate(self->jobs_, kMaxJobs));
  KG_RETURN_IF_ERROR(self->Allocate(self->picks_, kMaxPicks));
  KG_RETURN_IF_ERROR(self->Allocate(self->picked_, kMaxPicks));
  KG_RETURN_IF_ERROR(self->Allocate(Memory::kDevice, self->nodes_, kMaxNodes));
  KG_RETURN_IF_ERROR(self->Allocate(Memory::kDevice, self->chain_ends_, kMaxChainEnds));
  return self;
}

absl::StatusOr<std::vector<SubtreeResult>> Pipeline::Compute(const LeafParams& params,
                                                             absl::Span<const SubtreeJob> jobs,
                                                             const BatchShape& shape) {
  const SortedJobs sorted = SortJobs(jobs, shape);
  std::vector<SubtreeResult> results(jobs.size());
  for (const bool abreast : {true, false}) {
    absl::Span<const SubtreeJob* const> rest = abreast ? sorted.abreast : sorted.alone;
    while (!rest.empty()) {
      const size_t packed = Pack(rest, abreast ? kWarpSize : 1);
      if (packed == 0) return absl::InternalError("a job is too large for the card's buffers");
      if (HasSeedPerLeaf(params)) PackLeafSeeds(rest.first(packed));
      absl::Status status = Enqueue(params, abreast, shape.lanes);
      status.Update(WipeSeedsAndAwait());
      KG_RETURN_IF_ERROR(status);

      const DeviceNode* next = picked_.host;
      for (const SubtreeJob* job : rest.first(packed)) {
        SubtreeResult& result = results[job - jobs.data()];
        result.root = NodeFromDevice(*next++);
        result.wanted.resize(job->wanted.size());
        for (Node& node : result.wanted) node = NodeFromDevice(*next++);
      }
      rest.remove_prefix(packed);
    }
  }
  return results;
}

size_t Pipeline::Pack(absl::Span<const SubtreeJob* const> jobs, size_t width) {
  static_assert(kMaxJobs % kWarpSize == 0);
  trees_.size = leaf_seeds_.size = jobs_.size = picks_.size = leaves_ = 0;
  const TreeInput* last_tree = nullptr;
  for (const SubtreeJob* job : jobs.first(std::min<size_t>(jobs.size(), kMaxJobs))) {
    const bool starts_group = jobs_.size % width == 0;
    if (starts_group && !Fit(jobs.subspan(jobs_.size, width), leaves_, picks_.size)) break;
    if (std::exchange(last_tree, job->tree) != job->tree) trees_.host[trees_.size++] = *job->tree;
    jobs_.host[jobs_.size++] = {leaves_, FirstLeafUnder(job->root), trees_.size - 1,
                                job->root.level};
    const auto pick = [&](NodeId id) {
      const uint32_t leaf_place = leaves_ + FirstLeafUnder(id) - FirstLeafUnder(job->root);
      picks_.host[picks_.size++] = LevelStart(id.level) + (leaf_place >> id.level);
    };
    pick(job->root);
    std::ranges::for_each(job->wanted, pick);
    leaves_ += LeavesUnder(job->root);
  }
  return jobs_.size;
}

void Pipeline::PackLeafSeeds(absl::Span<const SubtreeJob* const> jobs) {
  for (const SubtreeJob* job : jobs) {
    std::ranges::copy(LeafSeedsOf(*job).Reveal(),
                      reinterpret_cast<uint8_t*>(leaf_seeds_.host + leaf_seeds_.size));
    leaf_seeds_.size += LeavesUnder(job->root);
  }
}

absl::Status Pipeline::Enqueue(const LeafParams& params, bool abreast, uint32_t resident_threads) {
  KG_RETURN_IF_ERROR(Upload(trees_));
  if (leaf_seeds_.size > 0) KG_RETURN_IF_ERROR(Upload(leaf_seeds_));
  KG_RETURN_IF_ERROR(Upload(jobs_));
  KG_RETURN_IF_ERROR(Upload(picks_));
  LaunchArgs args;
  args.params = params;
  args.leaves = leaves_;
  args.trees = trees_.OnDevice();
  args.leaf_seeds = leaf_seeds_.OnDevice();
  args.jobs = jobs_.OnDevice();

  const uint32_t chain_ends = leaves_ * params.chains;
  if (!abreast && !HasSeedPerLeaf(params) && AreFewLeaves(leaves_, resident_threads) &&
      chain_ends <= kMaxChainEnds) {
    args.threads = chain_ends;
    args.chain_ends = {chain_ends_, chain_ends};
    KG_RETURN_IF_ERROR(stream_->Launch(KernelKind::kChains, args));
  }
  args.threads = leaves_;
  args.out = {nodes_, leaves_};
  KG_RETURN_IF_ERROR(stream_->Launch(abreast ? KernelKind::kAbreast : KernelKind::kLeaves, args));

  // Jobs below the current level have dropped out, and they are the last in the list.
  uint32_t live_leaves = leaves_;
  for (args.level = 1; args.level <= jobs_.host[0].level; ++args.level) {
    for (; jobs_.host[args.jobs.size - 1].level < args.level; --args.jobs.size) {
      live_leaves = jobs_.host[args.jobs.size - 1].first_place;
    }
    args.threads = live_leaves >> args.level;
    args.in = {args.out.data, args.out.size};
    args.out = {nodes_ + LevelStart(args.level), args.threads};
    KG_RETURN_IF_ERROR(stream_->Launch(KernelKind::kParents, args));
  }

  args.threads = picks_.size;
  args.picks = picks_.OnDevice();
  args.in = {nodes_, kMaxNodes};
  args.out = {picked_.device, picks_.size};
  KG_RETURN_IF_ERROR(stream_->Launch(KernelKind::kPick, args));
  return stream_->CopyToHost(picked_.host, picked_.device, picks_.size * sizeof(DeviceNode));
}

// Chain ends and nodes are public; the seeds are the only secret in memory.
absl::Status Pipeline::WipeSeedsAndAwait() {
  const size_t size = trees_.size * sizeof(TreeInput);
  absl::Status status = stream_->Zero(trees_.device, size);
  const size_t leaf_seeds_size = leaf_seeds_.size * sizeof(DeviceLeafSeed);
  if (leaf_seeds_size > 0) status.Update(stream_->Zero(leaf_seeds_.device, leaf_seeds_size));
  status.Update(AwaitIdle(*stream_, timeout_));
  Wipe(leaf_seeds_.host, leaf_seeds_size);
  Wipe(trees_.host, size);
  return status;
}

}  // namespace keygrove
