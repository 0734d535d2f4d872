#include "bench/scheme_work.h"

#include <utility>

#include "absl/strings/str_join.h"
#include "bench/measure.h"
#include "engine/plans/signature_plan.h"
#include "kernels/cpu/hasher.h"
#include "schemes/signing.h"
#include "schemes/slhdsa/framing.h"
#include "schemes/xmss/counter_sets.h"

namespace keygrove {
namespace {

// Sign leaves the key as it was, so each call takes these first signatures of its life.
constexpr int kRealLevels = 9;
constexpr size_t kStatefulSignatures = 1 << kRealLevels;
constexpr size_t kSlowSignatures = 32;
constexpr int kSlowSum = 600;

Bytes MessageNumber(size_t number) { return BigEndian(number, 32); }

// No treehash instance has begun, so each signature does the full work of the middle of a life.
PrivateKey KeyWithMadeUpPaths(const ParameterSet& params) {
  PrivateKey key;
  key.params = params;
  key.seeds = OrDie(SecretBytes::Random(TreeRulesFor(params.top()).SeedSize(params.top())));
  key.range = SectorRange(params, 0, 1);
  const std::vector<TreeSpec> trees = TreesAt(params, key.seeds, LeavesAt(params, 0));
  for (const TreeSpec& tree : trees) {
    const int height = tree.params.height;
    NodeMap real;
    PlainSubtree(tree, {&tree == &trees.back() ? kRealLevels + 1U : 0, 0}, &real);
    NodeMap nodes;
    for (const NodeId id : PathIds(height, 0)) nodes[id] = real[id];
    nodes[RootOf(tree.params)] = Climb(tree, 0, real[{0, 0}], AuthenticationPath(nodes, height, 0));
    key.levels.emplace_back().bds = {DefaultBdsK(height), std::move(nodes), {}};
  }
  key.public_key = {params.top(), trees.size(), trees.front().public_seed, key.RootOfLevel(0)};
  CHECK_OK(LinkTrees(FastHasher(), key, 0));
  return key;
}

PrivateKey CopyOf(const PrivateKey& key) {
  return {key.params, SecretBytes(key.seeds.Reveal()), key.public_key, key.range, key.next_index,
          key.levels};
}

}  // namespace

SchemeWork::SchemeWork(ParameterSet params)
    : params_(std::move(params)), engine_(std::make_unique<Engine>(EngineOptions{.threads = 1})) {}

SchemeWork SchemeWork::TallestHss() {
  const std::vector<std::string> levels(kMaxHssLevels, "LMS_SHA256_M32_H25/LMOTS_SHA256_N32_W4");
  SchemeWork work(OrDie(FindParameterSet(absl::StrJoin(levels, ","))));
  work.sample_ = OrDie(FindParameterSet("LMS_SHA256_M32_H15/LMOTS_SHA256_N32_W4"));
  work.key_ = KeyWithMadeUpPaths(work.params_);
  return work;
}

double SchemeWork::MakeKey() {
  if (!sample_.has_value()) {
    key_ = OneKey(*engine_, params_);
    signatures_.clear();
    return 1;
  }
  OneKey(*engine_, *sample_);
  return static_cast<double>(CompressionsPerKey(*sample_)) /
         static_cast<double>(CompressionsPerKey(params_));
}

double SchemeWork::Sign() {
  if (!key_.has_value()) key_ = OneKey(*engine_, params_);
  PrivateKey key = CopyOf(*key_);
  const bool is_slow = params_.stateless || TargetSum(params_.top()) > kSlowSum;
  signatures_.resize(is_slow ? kSlowSignatures : kStatefulSignatures);
  for (size_t i = 0; i < signatures_.size(); ++i) {
    const Bytes message = MessageNumber(i);
    if (params_.stateless) {
      const MessageDigest digest =
          OrDie(DigestToSign(params_, key.seeds, key.public_key, key.public_key.public_seed,
                             OrDie(FrameMessage(key.public_key, MessageIn(message), {}))));
      signatures_[i] =
          OrDie(SignOnEngine(*engine_, *key_, {digest}, {.verification = Verification::kSample}))
              .front();
    } else {
      signatures_[i] = OrDie(keygrove::Sign(FastHasher(), key, MessageIn(message)));
    }
  }
  return static_cast<double>(signatures_.size());
}

double SchemeWork::Verify() {
  if (signatures_.empty() || !key_.has_value()) Sign();
  for (size_t i = 0; i < signatures_.size(); ++i) {
    OrDie(keygrove::Verify(FastHasher(), key_->public_key, signatures_[i],
                           MessageIn(MessageNumber(i))));
  }
  return static_cast<double>(signatures_.size());
}

}  // namespace keygrove
