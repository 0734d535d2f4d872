// The bodies of the device kernels. nvcc and the emulator compile this same code.
//
// Only AbreastBody's threads share anything. For the others, any order of running them is faithful.
#pragma once

#include <cstdint>

#include "kernels/algorithms/algorithms.h"
#include "kernels/cuda/halves.h"
#include "kernels/cuda/launch.h"
#include "kernels/cuda/thread_lanes.h"
#include "kernels/cuda/warp.h"
#include "kernels/hash/inline.h"
#include "kernels/hash/message.h"

namespace keygrove {

// A node's tree, and its index on its level there.
struct Position {
  const TreeInput* tree;
  uint32_t index;
};

KG_INLINE const DeviceJob& JobAt(const LaunchArgs& args, uint32_t leaf_place) {
  uint32_t low = 0;
  for (uint32_t high = args.jobs.size; high - low > 1;) {
    const uint32_t middle = (low + high) / 2;
    if (args.jobs[middle].first_place <= leaf_place) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return args.jobs[low];
}

KG_INLINE Position Locate(const LaunchArgs& args, uint32_t level, uint32_t place) {
  const uint32_t leaf_place = place << level;
  const DeviceJob& job = JobAt(args, leaf_place);
  return {&args.trees[job.tree], (job.first_leaf + leaf_place - job.first_place) >> level};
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
    StoreNode(algorithm.Leaf(args.params, [&](int) { return at.index; }, chain_end), args.out[id]);
  }
};

template <class Hash>
struct LeavesBody<GmssLanes<Hash>> {
  KG_INLINE static void Run(const LaunchArgs& args, uint32_t id) {
    using Value = typename GmssLanes<Hash>::Value;
    const GmssLanes<Hash> algorithm([&](int) { return &args.leaf_seeds[id]; });
    const auto walk = [&](Value value, int steps) { return algorithm.Walk(0, 0, value, 0, steps); };
    StoreNode(algorithm.WholeLeaf(args.params, walk), args.out[id]);
  }
};

// A group of jobs has as many threads as places. Its nth warp takes the nth leaf of each job.
template <class Algorithm>
struct AbreastBody {
  KG_INLINE static void Run(const LaunchArgs& args, uint32_t id, GridPoint point) {
    const Warp<typename Algorithm::Hash::Schedule, Algorithm::kPrfsInChain> warp(point);
    const uint32_t job_size = uint32_t{1} << JobAt(args, id).level;
    const uint32_t in_group = id % (kWarpSize * job_size);
    const uint32_t place = id - in_group + warp.thread() * job_size + in_group / kWarpSize;
    const Position at = Locate(args, 0, place);
    const Algorithm algorithm([&](int) { return at.tree; });
    const auto chain_end = [&](int chain) {
      return algorithm.WalkInWarp(at.index, chain,
                                  algorithm.ChainStart(args.params, at.index, chain), warp);
    };
    StoreNode(
        algorithm.Leaf(args.params, [&](int) { return at.index; }, chain_end), args.out[place]);
  }
};

template <class Algorithm>
struct ParentsBody {
  KG_INLINE static void Run(const LaunchArgs& args, uint32_t id) {
    using Value = typename Algorithm::Value;
    const Position at = Locate(args, args.level, id);
    const Algorithm algorithm([&](int) { return at.tree; });
    StoreNode(algorithm.Parent(
                  args.level, [&](int) { return at.index; }, LoadNode<Value>(args.in[2 * id]),
                  LoadNode<Value>(args.in[2 * id + 1])),
              args.out[id]);
  }
};

struct PickBody {
  KG_INLINE static void Run(const LaunchArgs& args, uint32_t id) {
    args.out[id] = args.in[args.picks[id]];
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
    StoreNode(value, args.out[id]);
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

// `Wrap<Body>::Get()` makes a body launchable. Find gives null for what it has no kernel for.
template <template <class> class Wrap>
class KernelTable {
 public:
  static auto Find(KernelKind kind, const LeafParams& params) {
    switch (kind) {
      case KernelKind::kChains:
        return Select<Chains>(params);
      case KernelKind::kLeaves:
        return Select<Leaves>(params);
      case KernelKind::kAbreast:
        return SelectAbreast(params);
      case KernelKind::kParents:
        return Select<Parents>(params);
      case KernelKind::kCeiling:
        return SelectCeiling(params.hash);
      case KernelKind::kPick:
        break;
    }
    return Wrap<PickBody>::Get();
  }

 private:
  template <class Algorithm>
  struct Chains {
    static auto Get() -> decltype(Wrap<PickBody>::Get()) {
      if constexpr (requires { Algorithm::kHasSeedPerLeaf; }) {
        return {};
      } else {
        return Wrap<ChainsBody<Algorithm>>::Get();
      }
    }
  };
  template <class Algorithm>
  using Leaves = Wrap<LeavesBody<Algorithm>>;
  template <class Algorithm>
  using Abreast = Wrap<AbreastBody<Algorithm>>;
  template <class Algorithm>
  using Parents = Wrap<ParentsBody<Algorithm>>;

  template <template <class> class Make>
  static auto Select(const LeafParams& params) {
    return SelectAlgorithm<Make, ThreadLanes<uint32_t>, ThreadLanes<uint64_t>, KeccakLanes>(params);
  }

  // SHA-512's schedules would take 77 KB for a block of threads, which is more than a T4 has.
  static auto SelectAbreast(const LeafParams& params) -> decltype(Wrap<PickBody>::Get()) {
    if (params.hash != HashFunction::kSha256) return {};
    return SelectAmong<Abreast, XmssLanes<Sha2<ThreadLanes<uint32_t>>, 32>>(params);
  }

  static auto SelectCeiling(HashFunction hash) -> decltype(Wrap<PickBody>::Get()) {
    switch (hash) {
      case HashFunction::kSha256:
        return Wrap<CeilingBody<Sha2<ThreadLanes<uint32_t>>>>::Get();
      case HashFunction::kSha512:
        return Wrap<CeilingBody<Sha2<ThreadLanes<uint64_t>>>>::Get();
      case HashFunction::kShake128:
        return Wrap<CeilingBody<Shake128<KeccakLanes>>>::Get();
      case HashFunction::kShake256:
        return Wrap<CeilingBody<Shake256<KeccakLanes>>>::Get();
      case HashFunction::kHaraka:
      case HashFunction::kSwifft:
        break;
    }
    return nullptr;
  }
};

}  // namespace keygrove
