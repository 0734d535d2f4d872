// What a kernel needs to know of one tree, flat enough to copy to a device.
#pragma once

#include <cstdint>

#include "schemes/core/tree.h"

namespace keygrove {

// How many keys' trees a kernel takes abreast, where that saves work.
inline constexpr int kKeysAbreast = 4;

// A FORS leaf takes two hashes, which is too little to pay for filling a CPU's lanes. There a lane
// computes a whole subtree of this height.
inline constexpr uint32_t kForsSubtreeLevel = 4;

// The seeds of the others do not fit a TreeInput, so their jobs come with the whole tree.
constexpr bool HasFlatSeeds(const LeafParams& leaf) {
  return leaf.scheme != Scheme::kGmss && leaf.scheme != Scheme::kK2sn;
}

// In GMSS, each leaf has a seed of its own, which only the host can work out.
constexpr bool HasSeedPerLeaf(const LeafParams& leaf) { return leaf.scheme == Scheme::kGmss; }

// Holds a secret: keep it in a Wiped<>. Bytes past a field's real length are zero.
struct alignas(16) TreeInput {
  uint8_t secret_seed[kMaxHashBytes] = {};  // SK_SEED, LMS's SEED, or a GMSS leaf's seed.
  uint8_t public_seed[kMaxHashBytes] = {};  // PUB_SEED, or LMS's I.
  uint8_t address[16] = {};                 // The layer and tree words of an XMSS address.
  uint32_t height = 0;
  bool is_fors = false;  // These three are as in LeafParams and TreeSpec.
  LeafIndex fors_leaf = 0;
  uint32_t fors_tree = 0;
};

}  // namespace keygrove
