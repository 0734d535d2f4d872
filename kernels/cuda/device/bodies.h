// The bodies of the device kernels. nvcc and the emulator compile this same code.
//
// Only AbreastBody's threads share anything within a phase. For the others, any order of running
// them is faithful.
#pragma once

#include <cstdint>

#include "kernels/algorithms/algorithms.h"
#include "kernels/cuda/device/launch.h"
#include "kernels/cuda/device/thread_lanes.h"
#include "kernels/cuda/device/warp.h"
#include "kernels/hash/inline.h"
#include "kernels/hash/message.h"

namespace keygrove {

// A node's tree, and its index on its level there.
struct Position {
  const TreeInput* tree;
  uint32_t index;
  bool exists;  // False above the root of its job.
};

KG_INLINE uint32_t JobAt(const LaunchArgs& args, uint32_t leaf_place) {
  uint32_t low = 0;
  for (uint32_t high = args.jobs.size; high - low > 1;) {
    const uint32_t middle = (low + high) / 2;
    if (args.jobs[middle].first_place <= leaf_place) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}

KG_INLINE Position Locate(const LaunchArgs& args, uint32_t level, uint32_t place) {
  const uint32_t leaf_place = place << level;
  const uint32_t number = JobAt(args, leaf_place);
  const DeviceJob& job = args.jobs[number];
  return {&args.trees[number], (job.first_leaf + leaf_place - job.first_place) >> level,
          level <= job.level};
}

template <class Value>
KG_INLINE Value LoadNode(const DeviceNode& node) {
  return Value::Load([&](int) { return node.bytes; });
}

template <class Value>
KG_INLINE void StoreNode(const Value& value, DeviceNode& node) {
  node = DeviceNode();
  value.Store([&](int) { return node.bytes; });
}

template <class Algorithm>
struct ChainsBody {
  KG_INLINE static void Run(const LaunchArgs& args, uint32_t id) {
    const Position at = Locate(args, 0, id % args.leaves);
    const Algorithm algorithm([&](int) { return at.tree; });
    StoreNode(algorithm.ChainEnd(args.params, at.index, static_cast<int>(id / args.leaves)),
              args.chain_ends[id]);
  }
};

template <class Algorithm>
struct LeavesBody {
  KG_INLINE static void Run(const LaunchArgs& args, uint32_t id) {
    const Position at = Locate(args, 0, id);
    const Algorithm algorithm([&](int) { return at.tree; });
    const auto chain_end = [&](int chain) {
      if (args.chain_ends.size == 0) return algorithm.ChainEnd(args.params, at.index, chain);
      return LoadNode<typename Algorithm::Value>(args.chain_ends[chain * args.leaves + id]);
    };
    StoreNode(
        algorithm.Leaf(args.params, [&](int) { return at.index; }, chain_end), args.nodes[id]);
  }
};

template <class Hash>
struct LeavesBody<GmssLanes<Hash>> {
  KG_INLINE static void Run(const LaunchArgs& args, uint32_t id) {
    using Value = typename GmssLanes<Hash>::Value;
    const GmssLanes<Hash> algorithm([&](int) { return &args.leaf_seeds[id]; });
    const auto walk = [&](Value value, int steps) { return algorithm.Walk(0, 0, value, 0, steps); };
    StoreNode(algorithm.WholeLeaf(args.params, walk), args.nodes[id]);
  }
};

// A group of jobs has as many threads as places. Its nth warp takes the nth leaf of each job.
template <class Algorithm>
struct AbreastBody {
  KG_INLINE static void Run(const LaunchArgs& args, uint32_t id, GridPoint point) {
    const Warp<typename Algorithm::Hash::Schedule, Algorithm::kPrfsInChain> warp(point);
    const uint32_t job_size = uint32_t{1} << args.jobs[JobAt(args, id)].level;
    const uint32_t in_group = id % (kWarpSize * job_size);
    const uint32_t place = id - in_group + warp.thread() * job_size + in_group / kWarpSize;
    const Position at = Locate(args, 0, place);
    const Algorithm algorithm([&](int) { return at.tree; });
    const auto chain_end = [&](int chain) {
      return algorithm.WalkInWarp(at.index, chain,
                                  algorithm.ChainStart(args.params, at.index, chain), warp);
    };
    StoreNode(
        algorithm.Leaf(args.params, [&](int) { return at.index; }, chain_end), args.nodes[place]);
  }
};

// RFC 8391, algorithm 8, in place: a node takes the slot of its leftmost chain, so one that has no
// sibling rises by staying where it is.
template <class Algorithm>
struct LTreesBody {
  static constexpr bool kHasPhases = true;

  KG_INLINE static void Run(const LaunchArgs& args, uint32_t /*id*/, GridPoint point) {
    using Value = typename Algorithm::Value;
    const uint32_t leaf = point.block * kLTreesInBlock + point.thread % kLTreesInBlock;
    if (leaf >= args.leaves) return;
    const Position at = Locate(args, 0, leaf);
    const Algorithm algorithm([&](int) { return at.tree; });
    const uint32_t level = point.phase + 1;
    const auto chains = static_cast<uint32_t>(args.params.chains);
    KG_ROLLED
    for (uint32_t index = point.thread / kLTreesInBlock; (2 * index + 1) << point.phase < chains;
         index += kDeviceBlockSize / kLTreesInBlock) {
      DeviceNode& left = args.chain_ends[(index << level) * args.leaves + leaf];
      DeviceNode& right = args.chain_ends[((2 * index + 1) << point.phase) * args.leaves + leaf];
      StoreNode(algorithm.LTreeParent(at.index, level, index, LoadNode<Value>(left),
                                      LoadNode<Value>(right)),
                level == args.phases ? args.nodes[leaf] : left);
    }
  }
};

// Half of a block's threads drop out with each phase, and the rest join the nodes of the last one.
template <class Algorithm>
struct ParentsBody {
  static constexpr bool kHasPhases = true;

  KG_INLINE static void Run(const LaunchArgs& args, uint32_t /*id*/, GridPoint point) {
    using Value = typename Algorithm::Value;
    const uint32_t level = args.level + point.phase;
    const uint32_t width = kDeviceBlockSize >> point.phase;
    const uint32_t place = point.block * width + point.thread;
    if (point.thread >= width || place >= args.leaves >> level) return;
    const Position at = Locate(args, level, place);
    if (!at.exists) return;
    const Algorithm algorithm([&](int) { return at.tree; });
    const uint32_t left = LevelStart(args.nodes.size, level - 1) + 2 * place;
    StoreNode(algorithm.Parent(
                  level, [&](int) { return at.index; }, LoadNode<Value>(args.nodes[left]),
                  LoadNode<Value>(args.nodes[left + 1])),
              args.nodes[LevelStart(args.nodes.size, level) + place]);
  }
};

// FIPS 205, algorithm 7. The root that it signs is public, and so are its digits.
template <class Algorithm>
struct SignBody {
  KG_INLINE static void Run(const LaunchArgs& args, uint32_t id) {
    const LeafParams& params = args.params;
    const DeviceSigning& signing = args.signings[id / params.chains];
    const int chain = static_cast<int>(id % params.chains);
    const Algorithm algorithm([&](int) { return &args.trees[signing.job]; });
    const auto value =
        algorithm.Walk(signing.leaf, chain, algorithm.ChainStart(params, signing.leaf, chain),
                       Algorithm::kFirstStep, DigitFor(params, args.nodes[signing.root], chain));
    PackedWord& place = args.packed[(args.picks.size + id) * (params.n / sizeof(PackedWord))];
    value.Store([&](int) { return reinterpret_cast<uint8_t*>(&place); });
  }

 private:
  KG_INLINE static int DigitFor(const LeafParams& params, const DeviceNode& root, int chain) {
    const int last = (1 << params.log_w) - 1;
    const auto digit = [&](int number) {
      const int bit = number * params.log_w;
      const int window = root.bytes[bit / 8] << 8 | root.bytes[bit / 8 + 1];
      return window >> (16 - params.log_w - bit % 8) & last;
    };
    int checksum = 0;
    int number = 0;
    KG_ROLLED
    for (; number * params.log_w < 8 * params.n; ++number) checksum += last - digit(number);
    if (chain < number) return digit(chain);
    return checksum >> (params.chains - 1 - chain) * params.log_w & last;
  }
};

struct PickBody {
  KG_INLINE static void Run(const LaunchArgs& args, uint32_t id) {
    const uint32_t words = args.params.n / sizeof(PackedWord);
    const DeviceNode& node = args.nodes[args.picks[id / words]];
    args.packed[id] = ThreadLanes<PackedWord>::Read(node.bytes + id % words * sizeof(PackedWord),
                                                    /*big_endian=*/false);
  }
};

// Starts from the thread's number as four big-endian bytes, then zeros.
template <class Hash>
struct CeilingBody {
  KG_INLINE static void Run(const LaunchArgs& args, uint32_t id) {
    constexpr int kSize = 32;
    LaneBytes<Hash, kSize> value;
    value.template PutUniform<0, 4>(id);
    KG_ROLLED
    for (uint32_t step = 0; step < args.steps; ++step) {
      Message<Hash, kSize> message;
      message.template Put<0>(value);
      value = message.template DigestInline<kSize>(EmptyMidstate<Hash>());
    }
    StoreNode(value, args.nodes[id]);
  }
};

template <class Body>
KG_INLINE void RunThread(const LaunchArgs& args, GridPoint point) {
  const uint32_t id = point.block * point.block_size + point.thread;
  if (id >= args.threads) return;
  if constexpr (requires { Body::Run(args, id, point); }) {
    Body::Run(args, id, point);
  } else {
    Body::Run(args, id);
  }
}

}  // namespace keygrove
