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
  kParents,  // A thread for each node on `level`.
  kPick,     // A thread for each wanted node.
  kCeiling,  // Each thread hashes one value `steps` times over, in registers: the card's limit.
};

// A node on a card, which computes no scheme with longer ones.
struct alignas(16) DeviceNode {
  uint8_t bytes[kMaxHashBytes] = {};
};

// What GmssLanes reads in place of a TreeInput.
struct alignas(16) DeviceLeafSeed {
  uint8_t secret_seed[32] = {};
};

inline Node NodeFromDevice(const DeviceNode& slot) {
  Node node;
  __builtin_memcpy(node.bytes, slot.bytes, sizeof(slot.bytes));
  return node;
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
  uint32_t tree = 0;  // Into `trees`.
  uint32_t level = 0;
};

struct LaunchArgs {
  uint32_t threads = 0;  // The grid is rounded up to whole blocks; the rest do nothing.
  LeafParams params;
  uint32_t leaves = 0;
  uint32_t level = 0;
  uint32_t steps = 0;
  DeviceArray<const TreeInput> trees;
  DeviceArray<const DeviceLeafSeed> leaf_seeds;  // For each place, if HasSeedPerLeaf.
  DeviceArray<const DeviceJob> jobs;
  DeviceArray<const uint32_t> picks;   // Into `in`.
  DeviceArray<DeviceNode> chain_ends;  // Chain by chain, so that a warp's accesses are adjacent.
  DeviceArray<const DeviceNode> in;
  DeviceArray<DeviceNode> out;
};

class WarpModel;

struct GridPoint {
  uint32_t block = 0;
  uint32_t block_size = 0;
  uint32_t thread = 0;
  WarpModel* warp = nullptr;  // Only in emulation, for kAbreast.
};

}  // namespace keygrove
