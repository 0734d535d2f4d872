#include "engine/self_test.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>
#include <vector>

#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr NodeId kKnownNode = {1, 0};

struct KnownAnswer {
  Scheme scheme;
  HashFunction hash;
  int n;
  int log_w;
  uint64_t first_bytes;  // Of kKnownNode in SelfTestTree.
  Derivation derivation = Derivation::kStandard;
};

using enum Scheme;
using enum HashFunction;
using enum Derivation;

// tests/kernels_test.cc holds these against the plain schemes.
constexpr KnownAnswer kKnownAnswers[] = {
    {kXmss, kSha256, 24, 4, 0x79f49331369b76f6},
    {kXmss, kSha256, 32, 4, 0x57a7b7c768341179},
    {kXmss, kSha512, 64, 4, 0x9fca1b4d4037c70f},
    {kXmss, kShake128, 32, 4, 0xc821dd1c7a1ffe45},
    {kXmss, kShake256, 24, 4, 0x70b6f3eee7e1a19b},
    {kXmss, kShake256, 32, 4, 0x70859f0ea2f367de},
    {kXmss, kShake256, 64, 4, 0xc74701b56c7dac32},
    {kLms, kSha256, 24, 1, 0x0f763eac9515717b},
    {kLms, kSha256, 24, 2, 0xf1eef824eed289c5},
    {kLms, kSha256, 24, 4, 0x8b1e40e0b8dbb716},
    {kLms, kSha256, 24, 8, 0xdd96d417dcbadab3},
    {kLms, kSha256, 32, 1, 0x850950bd9dcc7866},
    {kLms, kSha256, 32, 2, 0xb9ddef082ecaecee},
    {kLms, kSha256, 32, 4, 0xd316a3113a2ecfa0},
    {kLms, kSha256, 32, 8, 0x37fb756de5d9824c},
    {kLms, kShake256, 24, 1, 0xfe51650365d80625},
    {kLms, kShake256, 24, 2, 0xaef123301662f62e},
    {kLms, kShake256, 24, 4, 0xbcb078e4cb988a8d},
    {kLms, kShake256, 24, 8, 0x0038c4cf31627e0d},
    {kLms, kShake256, 32, 1, 0x9c05abe72f6f1c13},
    {kLms, kShake256, 32, 2, 0x4b476f891ac22cc5},
    {kLms, kShake256, 32, 4, 0x3cedcb7ff9959481},
    {kLms, kShake256, 32, 8, 0xf8ac9e7ffe23004b},
    {kXmss, kSha256, 32, 4, 0x512f8ed57d87397a, kLeafSeed},
    {kXmss, kSha512, 64, 4, 0xecad119b928ff3a9, kLeafSeed},
    {kXmss, kShake128, 32, 4, 0xdb7dd2309bf9c4e6, kLeafSeed},
    {kXmss, kShake256, 32, 4, 0x08eb26c387b7f572, kLeafSeed},
    {kXmss, kShake256, 64, 4, 0xa0cf9b4dbdb409d8, kLeafSeed},
};

bool IsKnownAnswer(const LeafParams& params, const Node& node) {
  return std::ranges::any_of(kKnownAnswers, [&](const KnownAnswer& known) {
    return known.scheme == params.scheme && known.hash == params.hash && known.n == params.n &&
           known.log_w == params.log_w && known.derivation == params.derivation &&
           known.first_bytes == ReadBigEndian(ValueOf(node, 8));
  });
}

}  // namespace

TreeSpec SelfTestTree(const LeafParams& params) {
  const TreeParams tree = {params, /*height=*/20};
  SecretBytes seeds(TreeRulesFor(tree).SeedSize(tree));
  std::iota(seeds.RevealMutable().begin(), seeds.RevealMutable().end(), 1);
  return TreeRulesFor(tree).TreeFromSeeds(tree, seeds);
}

absl::Status RunSelfTest(Backend& backend, const LeafParams& params, uint32_t leaves, int trees) {
  std::vector<TreeInput> inputs(trees);
  for (TreeInput& input : inputs) FillTreeInput(SelfTestTree(params), input);
  // Copies of one job put a checked value into every lane.
  const auto level = static_cast<uint32_t>(std::clamp<int>(std::bit_width(leaves) - 6, 1, 8));
  std::vector<SubtreeJob> jobs(leaves >> level, {nullptr, {level, 0}, {kKnownNode}});
  for (size_t i = 0; i < jobs.size(); ++i) jobs[i].tree = &inputs[i % trees];
  KG_ASSIGN_OR_RETURN(const std::vector<SubtreeResult> results, backend.Compute(params, jobs));
  const bool right = std::ranges::all_of(results, [&](const SubtreeResult& result) {
    return result.root == results.front().root && IsKnownAnswer(params, result.wanted.front());
  });
  return right ? absl::OkStatus() : absl::DataLossError("it failed its known-answer self-test");
}

}  // namespace keygrove
