#include "client/signing/rebuild.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "engine/engine.h"
#include "schemes/forward_secure.h"
#include "schemes/signing.h"
#include "schemes/table.h"

namespace keygrove {
namespace {

bool IsNear(const PrivateKey& key, const SignatureIndex& index) {
  // A step computes up to half a path of leaves, on one core, and at most fills its lanes.
  const uint64_t leaves_per_step = key.params.levels.back().height;
  uint64_t leaves = 0;
  for (const TreeParams& tree : key.params.levels) leaves += LeavesUnder(RootOf(tree));
  return index - key.next_index <= leaves / leaves_per_step;
}

// A leaf that has signed one root must never sign another.
absl::Status CheckSameRoots(const PrivateKey& old_key, const PrivateKey& new_key) {
  for (size_t level = 0; level < old_key.levels.size(); ++level) {
    const SignatureIndex end = StartOfFollowingTree(old_key.params, level, old_key.next_index);
    if (new_key.next_index < end && new_key.RootOfLevel(level) != old_key.RootOfLevel(level)) {
      return absl::InternalError(
          absl::StrCat("the seeds do not give the key's tree on level ", level,
                       ", so a fault struck then or now; that tree is in use up to index ", end));
    }
  }
  return absl::OkStatus();
}

absl::Status Rebuild(DeviceSources devices, PrivateKey& key, const SignatureIndex& index) {
  Order order;
  order.params = key.params;
  order.seeds.emplace(key.seeds.Reveal());
  order.range = {index, key.range.end};
  // The largest K is the one that was asked for, unless every level has its default.
  for (size_t level = 0; level < key.levels.size(); ++level) {
    if (key.levels[level].bds.k != BdsK(order, level)) {
      order.bds_k = std::max(order.bds_k.value_or(0), key.levels[level].bds.k);
    }
  }
  Engine engine({.sources = std::move(devices)});
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Generation> generation, engine.Start(std::move(order)));
  for (Progress progress; progress.keys_ready == 0;) {
    progress = generation->Await(0, absl::Seconds(1));
    KG_RETURN_IF_ERROR(progress.status);
  }
  const std::shared_ptr<const GeneratedKey> rebuilt = generation->Keys(0, 1).front();
  KG_RETURN_IF_ERROR(CheckSameRoots(key, rebuilt->key()));
  key.levels = rebuilt->key().levels;
  key.next_index = index;
  return absl::OkStatus();
}

}  // namespace

absl::Status MoveForward(const Hasher& hasher, DeviceSources (*devices)(), PrivateKey& key,
                         const SignatureIndex& index) {
  if (RowOf(key.params).is_forward_secure) return MoveForwardSecureKey(hasher, key, index);
  if (key.params.stateless) {
    key.next_index = index;  // It is only a count.
  } else if (!IsNear(key, index)) {
    KG_RETURN_IF_ERROR(Rebuild(devices(), key, std::min(index, key.range.end - 1)));
  }
  while (key.next_index < index) KG_RETURN_IF_ERROR(Skip(hasher, key));
  return absl::OkStatus();
}

}  // namespace keygrove
