// Which body computes each kind of kernel for each kind of leaf, for nvcc and the emulator alike.
#pragma once

#include "kernels/algorithms/algorithms.h"
#include "kernels/cuda/device/bodies.h"
#include "kernels/cuda/device/halves.h"
#include "kernels/cuda/device/launch.h"
#include "kernels/cuda/device/thread_lanes.h"

namespace keygrove {

template <class Algorithm>
concept HasSeedsOfItsOwn = Algorithm::kHasSeedPerLeaf;
template <class Algorithm>
concept HasLTrees = requires { &Algorithm::LTreeParent; };
template <class Algorithm>
concept SignsRoots = Algorithm::kHasFors;

// `Wrap<Body>::Get()` makes a body launchable. Find gives null for what it has no kernel for.
template <template <class> class Wrap>
class KernelTable {
 public:
  using Kernel = decltype(Wrap<PickBody>::Get());

  static Kernel Find(KernelKind kind, const LeafParams& params) {
    switch (kind) {
      case KernelKind::kChains:
        return Select<Chains>(params);
      case KernelKind::kLeaves:
        return Select<Leaves>(params);
      case KernelKind::kAbreast:
        return SelectAbreast(params);
      case KernelKind::kLTrees:
        return Select<LTrees>(params);
      case KernelKind::kParents:
        return Select<Parents>(params);
      case KernelKind::kSign:
        return Select<Sign>(params);
      case KernelKind::kCeiling:
        return SelectCeiling(params.hash);
      case KernelKind::kPick:
        break;
    }
    return Wrap<PickBody>::Get();
  }

 private:
  template <class Body, bool kExists>
  struct If {
    static Kernel Get() {
      if constexpr (kExists) return Wrap<Body>::Get();
      return {};
    }
  };

  template <class Algorithm>
  using Chains = If<ChainsBody<Algorithm>, !HasSeedsOfItsOwn<Algorithm>>;
  template <class Algorithm>
  using LTrees = If<LTreesBody<Algorithm>, HasLTrees<Algorithm>>;
  template <class Algorithm>
  using Sign = If<SignBody<Algorithm>, SignsRoots<Algorithm>>;
  template <class Algorithm>
  using Leaves = Wrap<LeavesBody<Algorithm>>;
  template <class Algorithm>
  using Abreast = Wrap<AbreastBody<Algorithm>>;
  template <class Algorithm>
  using Parents = Wrap<ParentsBody<Algorithm>>;

  template <template <class> class Make>
  static Kernel Select(const LeafParams& params) {
    return SelectAlgorithm<Make, ThreadLanes<uint32_t>, ThreadLanes<uint64_t>, KeccakLanes>(params);
  }

  // SHA-512's schedules would take 77 KB for a block of threads, which is more than a T4 has.
  static Kernel SelectAbreast(const LeafParams& params) {
    if (params.hash != HashFunction::kSha256) return {};
    return SelectAmong<Abreast, XmssLanes<Sha2<ThreadLanes<uint32_t>>, 32>>(params);
  }

  static Kernel SelectCeiling(HashFunction hash) {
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
    return {};
  }
};

}  // namespace keygrove
