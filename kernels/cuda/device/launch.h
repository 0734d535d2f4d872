// What the host tells a kernel: the one argument of every launch.
#pragma once

#include <cstdint>

#include "kernels/core/tree_input.h"
#include "kernels/hash/inline.h"
#include "schemes/core/tree.h"

namespace keygrove {

inline constexpr uint32_t kWarpSize = 32;
inline constexpr uint32_t kDeviceBlockSize = 128;

enum class KernelKind : uint8_t {
  kChains,   // A thread for each chain of each leaf; fills `chain_ends`.
  kLeaves,   // A thread for each leaf. Walks its chains unless `chain_ends` holds them.
  kAbreast,  // The same, but a warp has one leaf of kWarpSize jobs in a row, which are abreast.
  kLTrees,   // In place of kLeaves after kChains, for XMSS: a phase for each level of the L-trees.
  kParents,  // A thread for each node on `level`, and a phase for it and each level above.
  kSign,     // A thread for each chain of each one-time signature; fills the end of `packed`.
  kPick,     // A thread for each word of each wanted node; fills the start of `packed`.
  kCeiling,  // Each thread hashes one value `steps` times over, in registers: the card's limit.
};

// A block of kLTrees takes so many leaves, and one of kParents climbs so many levels at most.
inline constexpr uint32_t kLTreesInBlock = 8;
inline constexpr uint32_t kLevelsInBlock = 8;
static_assert(kDeviceBlockSize == 1 << (kLevelsInBlock - 1));

// A node on a card, which computes no scheme with longer ones.
struct alignas(16) DeviceNode {
  uint8_t bytes[kMaxHashBytes] = {};
};

// What GmssLanes reads in place of a TreeInput.
struct alignas(16) DeviceLeafSeed {
  uint8_t secret_seed[32] = {};
};

// Values go back to the host without gaps, in these words. Every n is a multiple of their size.
using PackedWord = uint64_t;

// One array of `size` nodes holds every level, one after another.
KG_INLINE constexpr uint32_t LevelStart(uint32_t size, uint32_t level) {
  return size - (size >> level);
}

// An array in device memory. On the host, which is to say in emulation, it checks its bounds.
template <class T>
struct DeviceArray {
  T* data = nullptr;
  uint32_t size = 0;

  KG_INLINE T& operator[](uint32_t index) const {
#if !defined(__CUDA_ARCH__)
    if (index >= size) __builtin_trap();
#endif
    return data[index];
  }
};

// A launch's jobs are sorted tallest first and their leaves laid end to end. Each job then starts
// at a multiple of its size, so the nodes in places 2p and 2p + 1 always have their parent in place
// p.
struct DeviceJob {
  uint32_t first_place = 0;
  LeafIndex first_leaf = 0;
  uint32_t level = 0;
};

struct DeviceSigning {
  uint32_t job = 0;
  LeafIndex leaf = 0;
  uint32_t root = 0;  // Into `nodes`.
};

struct LaunchArgs {
  uint32_t threads = 0;  // The grid is rounded up to whole blocks; the rest do nothing.
  LeafParams params;
  uint32_t leaves = 0;
  uint32_t level = 0;
  uint32_t steps = 0;
  uint32_t variant = 0;
  uint32_t phases = 1;  // A block's threads all finish one before any starts the next.
  DeviceArray<const TreeInput> trees;            // For each job.
  DeviceArray<const DeviceLeafSeed> leaf_seeds;  // For each place, if HasSeedPerLeaf.
  DeviceArray<const DeviceJob> jobs;
  DeviceArray<const DeviceSigning> signings;
  DeviceArray<const uint32_t> picks;   // Into `nodes`.
  DeviceArray<DeviceNode> chain_ends;  // Chain by chain, so that a warp's accesses are adjacent.
  DeviceArray<DeviceNode> nodes;
  DeviceArray<PackedWord> packed;
};

class WarpModel;

struct GridPoint {
  uint32_t block = 0;
  uint32_t block_size = 0;
  uint32_t thread = 0;
  uint32_t phase = 0;
  WarpModel* warp = nullptr;  // Only in emulation, for kAbreast.
};

}  // namespace keygrove
