// Every CPU back end against the plain schemes.
#include <pthread.h>

#include <cstring>

#include "engine/devices/self_test.h"
#include "kernels/cpu/hasher.h"
#include "kernels/lanes/lane_kernel.h"
#include "tests/support/keys.h"

namespace keygrove {
namespace {

class CpuKernels : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    backend_ = CpuBackendNamed(GetParam());
    if (backend_ == nullptr) GTEST_SKIP() << "this CPU cannot run " << GetParam();
  }

  static std::vector<LeafParams> Supported() {
    std::vector<LeafParams> all = AllLeafParams();
    std::erase_if(all, [](const LeafParams& params) {
      // W8 only repeats W4's chain loop more often, which is slow under the sanitizers.
      return !HasKernel(GetParam(), params) || (kSanitized && !FullRun() && params.log_w == 8);
    });
    return all;
  }

  static std::unique_ptr<Hasher> LaneHasher() {
    return MakeLaneHasher(
        std::ranges::find(InstructionSets(), GetParam(), &InstructionSet::name)->select);
  }

  Backend* backend_ = nullptr;
  std::mt19937 random_{1};
};

INSTANTIATE_TEST_SUITE_P(, CpuKernels, testing::ValuesIn(kCpuBackends),
                         [](const auto& info) { return Identifier(info.param); });

TEST_P(CpuKernels, JobsOfManyTreesShareTheLanes) {
  std::vector<uint32_t> levels = {1, 0, 3, 2, 0, 1, 0};
  if (kSanitized && !FullRun()) levels = {1, 0, 1, 0};
  for (const LeafParams& params : Supported()) {
    EXPECT_TRUE(BatchMatchesPlain(*backend_, {params, 20}, levels, random_)) << Label(params);
  }
}

TEST_P(CpuKernels, ForsJobsMatchAboveAndBelowTheLanesSubtrees) {
  for (const LeafParams& params : Supported()) {
    if (!IsFors(params)) continue;
    EXPECT_TRUE(BatchMatchesPlain(*backend_, {params, 25}, {6, 3, 4, 0, 5}, random_))
        << Label(params);
  }
}

TEST_P(CpuKernels, KeysThatNameTheSameSubtreesMatch) {
  for (const LeafParams& params : Supported()) {
    if (params.scheme != Scheme::kXmss || params.hash == HashFunction::kShake256) continue;
    // Four go abreast and the fifth alone, and the last lanes stay empty.
    EXPECT_TRUE(BatchMatchesPlain(*backend_, {params, 20}, {0, 2}, random_, kKeysAbreast + 1))
        << Label(params);
    // The same leaves at other addresses have nothing to share.
    EXPECT_TRUE(BatchMatchesPlain(*backend_, {params, 1}, {1, 1, 1, 1}, random_)) << Label(params);
  }
}

TEST_P(CpuKernels, EverySetMatchesUpToItsLastLeaf) {
  for (const ParameterSet& set : AllParameterSets()) {
    if (set.levels.size() > 1) continue;
    if (!HasKernel(GetParam(), set.top().leaf) || (kSanitized && set.top().height != 20)) continue;
    EXPECT_TRUE(BatchMatchesPlain(*backend_, set.top(), {1, 1}, random_)) << set.name;
  }
}

TEST_P(CpuKernels, ASignersLeavesMatchWhenTheyFillTheLanesAndOneIsLeft) {
  for (const LeafParams& params : Supported()) {
    if (params.scheme == Scheme::kSlhDsa || params.n != 24 || params.log_w != 4) continue;
    const TreeSpec tree = SelfTestTree(params);
    std::vector<LeafIndex> leaves(Must(backend_->ShapeFor(params)).lanes + 1);
    for (LeafIndex& leaf : leaves) leaf = random_() % LeavesUnder(RootOf(tree.params));
    EXPECT_EQ(LaneHasher()->Leaves(tree, leaves), PlainHasher().Leaves(tree, leaves))
        << Label(params);
  }
}

TEST_P(CpuKernels, PassTheirSelfTest) {
  for (const LeafParams& params : Supported()) {
    EXPECT_OK(RunSelfTest(*backend_, params, Must(backend_->ShapeFor(params)).lanes))
        << Label(params);
    if (Must(backend_->ShapeFor(params)).keys_abreast == 1) continue;
    EXPECT_OK(RunSelfTest(*backend_, params, kMaxLanes, kKeysAbreast)) << Label(params);
  }
}

// Runs `body` on a stack that can be searched afterwards.
Bytes StackAfter(std::function<void()> body) {
  Bytes stack(size_t{1} << 20);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  pthread_t thread = {};
  const auto run = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  CHECK_EQ(pthread_create(&thread, &attributes, run, &body), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return stack;
}

TEST_P(CpuKernels, LeaveNoSeedOnTheStack) {
  if (kSanitized) GTEST_SKIP() << "the sanitizers lay out the stack differently";
  // One repeated byte looks the same however the lanes transpose, shift or swap it.
  const Bytes trace(8, 0xc7);
  for (const LeafParams& params : Supported()) {
    for (const int keys : {1, kKeysAbreast}) {
      std::vector<TreeInput> inputs(keys, {.height = 10});
      std::vector<SubtreeJob> jobs;
      for (TreeInput& input : inputs) {
        std::memset(input.secret_seed, trace[0], params.n);
        input.is_fors = IsFors(params);
        jobs.push_back({&input, {input.is_fors ? kForsSubtreeLevel : 1, 0}, {}});
      }
      const Bytes stack = StackAfter([&] { Must(backend_->Compute(params, jobs)); });
      EXPECT_EQ(memmem(stack.data(), stack.size(), trace.data(), trace.size()), nullptr)
          << Label(params) << " x" << keys;
    }
  }
}

TEST_P(CpuKernels, LeaveNoSeedOnASignersStack) {
  if (kSanitized) GTEST_SKIP() << "the sanitizers lay out the stack differently";
  const Bytes trace(8, 0xc7);
  const std::unique_ptr<Hasher> hasher = LaneHasher();
  for (const LeafParams& params : Supported()) {
    TreeSpec tree = SelfTestTree(params);
    std::ranges::fill(tree.secret_seed.RevealMutable(), trace[0]);
    const Node digest = NodeFrom(Bytes(params.n, 0x11));
    const std::vector<LeafIndex> leaves(kMaxLanes);
    for (const Bytes& stack : {StackAfter([&] { hasher->SignDigest(tree, 0, digest); }),
                               StackAfter([&] { hasher->Leaves(tree, leaves); })}) {
      EXPECT_EQ(memmem(stack.data(), stack.size(), trace.data(), trace.size()), nullptr)
          << Label(params);
    }
  }
}

}  // namespace
}  // namespace keygrove
