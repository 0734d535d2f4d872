#include "keys/marks/signed_roots.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace keygrove {
namespace {

// "LEVEL:TREE:" and enough of the root to show a fault.
std::vector<std::string> LowerTreesOf(const PrivateKey& key) {
  constexpr int kRootBytes = 16;
  std::vector<std::string> trees;
  for (size_t level = 1; level < key.levels.size() && !key.exhausted(); ++level) {
    trees.push_back(absl::StrCat(level, ":", key.next_index >> key.params.HeightFrom(level), ":",
                                 ToHex(ValueOf(key.RootOfLevel(level), kRootBytes))));
  }
  return trees;
}

}  // namespace

std::string SignedRootsOf(const PrivateKey& key) { return absl::StrJoin(LowerTreesOf(key), ","); }

absl::Status CheckSignedRoots(const PrivateKey& key, std::string_view known) {
  if (known.empty()) return absl::OkStatus();
  const std::vector<std::string> trees = LowerTreesOf(key);
  for (const std::string_view other : absl::StrSplit(known, ',')) {
    const std::string_view place = other.substr(0, other.rfind(':') + 1);
    for (size_t i = 0; i < trees.size(); ++i) {
      if (!trees[i].starts_with(place) || trees[i] == other) continue;
      return absl::InternalError(absl::StrCat(
          "a tree of the key has another root than an earlier copy had, so a fault struck then or "
          "now; that tree is in use up to index ",
          StartOfFollowingTree(key.params, i + 1, key.next_index)));
    }
  }
  return absl::OkStatus();
}

}  // namespace keygrove
