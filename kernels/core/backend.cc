#include "kernels/core/backend.h"

#include <algorithm>

#include "absl/log/check.h"
#include "schemes/gmss/generator.h"

namespace keygrove {

void FillTreeInput(const TreeSpec& spec, TreeInput& input) {
  input = {};
  if (!HasFlatSeeds(spec.params.leaf)) return;
  CHECK(spec.secret_seed.size() <= sizeof(input.secret_seed) &&
        spec.public_seed.size() <= sizeof(input.public_seed));
  std::ranges::copy(spec.secret_seed.Reveal(), input.secret_seed);
  std::ranges::copy(spec.public_seed, input.public_seed);
  input.height = spec.params.height;
  input.is_fors = IsFors(spec.params.leaf);
  MoveTreeInput({spec.layer, spec.tree, spec.fors_leaf, spec.fors_tree}, input);
}

void MoveTreeInput(const LeafAddress& address, TreeInput& input) {
  for (int i = 0; i < 4; ++i) input.address[3 - i] = address.layer >> 8 * i;
  for (int i = 0; i < 8; ++i) input.address[11 - i] = address.tree >> 8 * i;
  input.fors_leaf = address.fors_leaf;
  input.fors_tree = address.fors_tree;
}

void PickFromRow(const SubtreeJob& job, uint32_t level, absl::Span<const Node> row,
                 SubtreeResult& result) {
  if (level == job.root.level) result.root = row.front();
  for (size_t i = 0; i < job.wanted.size(); ++i) {
    if (job.wanted[i].level == level) {
      result.wanted[i] = row[job.wanted[i].index - (FirstLeafUnder(job.root) >> level)];
    }
  }
}

SecretBytes LeafSeedsOf(const SubtreeJob& job) {
  CHECK(job.spec != nullptr);
  return LeafSeeds(job.spec->secret_seed.Reveal(), FirstLeafUnder(job.root), LeavesUnder(job.root));
}

bool StartAbreast(absl::Span<const SubtreeJob> jobs, size_t keys) {
  return jobs.size() >= keys &&
         std::ranges::all_of(jobs.subspan(1, keys - 1), [&](const SubtreeJob& job) {
           return job.root == jobs[0].root && job.tree != jobs[0].tree &&
                  std::ranges::equal(job.tree->address, jobs[0].tree->address);
         });
}

}  // namespace keygrove
