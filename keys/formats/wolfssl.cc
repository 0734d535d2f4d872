// The bytes that wolfSSL 5.9's callbacks store, and the key file of wolfBoot's signing tool.
#include <algorithm>
#include <array>

#include "keys/formats/foreign_key.h"
#include "keys/formats/format.h"
#include "keys/formats/parts.h"

namespace keygrove {
namespace {

// The index and a byte for each level, before SEED and I.
constexpr size_t kHssCoreHeader = 8 + kMaxHssLevels;

constexpr char kRebuilds[] =
    "wolfSSL's default build rebuilds every tree whenever it loads the key";

// Levels, height and W of the sets in wc_LmsParm that have several levels.
using Shape = std::array<int, 3>;
constexpr Shape kHssShapes[] = {{2, 10, 2}, {2, 10, 4}, {2, 10, 8}, {3, 5, 2},
                                {3, 5, 4},  {3, 5, 8},  {3, 10, 4}, {4, 5, 8}};
constexpr Shape kMoreShapesFor256[] = {{2, 5, 2},  {2, 5, 4},  {2, 5, 8},  {2, 15, 2}, {2, 15, 4},
                                       {2, 15, 8}, {2, 20, 2}, {2, 20, 4}, {2, 20, 8}, {3, 10, 8},
                                       {4, 5, 2},  {4, 5, 4},  {4, 10, 4}, {4, 10, 8}};

bool HasHssSet(const ParameterSet& params) {
  const TreeParams& top = params.top();
  const Shape shape = {static_cast<int>(params.levels.size()), top.height, top.leaf.log_w};
  return params.levels == std::vector(params.levels.size(), top) &&
         top.leaf.hash == HashFunction::kSha256 &&
         (std::ranges::count(kHssShapes, shape) > 0 ||
          (top.leaf.n == 32 && std::ranges::count(kMoreShapesFor256, shape) > 0));
}

Bytes WolfSslXmssState(const PrivateKey& key, size_t level) {
  const int height = key.params.top().height;
  const int n = key.params.top().leaf.n;
  const int k = key.levels.size() > 1 && height % 10 == 0 ? 2 : 0;
  const Bytes stack((height + 1) * (n + 1));
  const Bytes keep(height / 2 * n);
  Bytes state = Join({stack, FirstPath(key, level), keep});
  for (int h = 0; h < height - k; ++h) Append(state, /*a finished treehash record*/ U32(0x80));
  for (int h = 0; h < height - k; ++h) Append(state, FirstTreeNode(key, level, h, 3));
  if (k == 2) Append(state, FirstTreeNode(key, level, height - 2, 3));
  Append(state, /*next leaf and stack depth*/ U32(0));
  return state;
}

std::vector<SecretBytes> EncodeWolfSsl(const PrivateKey& key,
                                       absl::Span<const NodeMap> /*extra_nodes*/) {
  if (IsLms(key.params)) return OneFile(HssCore(key));
  return OneFile(JoinSecret({XmssCore(key).Reveal(), XmssStates(key, &WolfSslXmssState), U32(0)}));
}

absl::StatusOr<FormatPlan> PlanWolfSsl(const ParameterSet& params) {
  FormatPlan plan;
  if (IsXmss(params)) return plan;
  if (params.levels.size() > 1 && !HasHssSet(params)) {
    return CannotHold("wolfSSL", params,
                      "of HSS it has only some SHA-256 sets of 2 to 4 equal levels, which "
                      "docs/reference/formats.md lists");
  }
  plan.top_tree_only = true;
  plan.caveat = kRebuilds;
  return plan;
}

// T[1] to T[31], then the first 32 leaves.
std::vector<NodeId> WolfSslCachedNodes(const TreeParams& tree) {
  std::vector<NodeId> ids = NodesAtDepths(tree.height, {0, 1, 2, 3, 4});
  for (uint32_t leaf = 0; leaf < 32; ++leaf) ids.push_back({0, leaf});
  return ids;
}

// For a build with WOLFSSL_WC_LMS_SERIALIZE_STATE and the default cache sizes.
std::vector<SecretBytes> EncodeWolfSslLmsState(const PrivateKey& key,
                                               absl::Span<const NodeMap> extra_nodes) {
  const TreeParams& tree = key.params.top();
  const Bytes stack((tree.height + 1) * tree.leaf.n + 4);
  return OneFile(JoinSecret({/*leaf*/ U32(0), LmsSeed(key), LmsId(key), FirstPath(key, 0), stack,
                             ValuesOf(extra_nodes.front(), WolfSslCachedNodes(tree), tree.leaf.n),
                             /*the leaf cache's start and offset*/ U64(0), /*next leaf*/ U32(1),
                             LmsSeed(key), LmsId(key), HssCore(key).Reveal()}));
}

absl::StatusOr<FormatPlan> PlanWolfSslLmsState(const ParameterSet& params) {
  if (params.levels.size() > 1) {
    return CannotHold("wolfssl-lms-state", params, "it is for a single LMS tree only");
  }
  FormatPlan plan;
  plan.extra_nodes = {WolfSslCachedNodes(params.top())};
  return plan;
}

// wolfSSL's private key, then the raw public key.
std::vector<SecretBytes> EncodeWolfBoot(const PrivateKey& key,
                                        absl::Span<const NodeMap> extra_nodes) {
  return OneFile(JoinSecret({EncodeWolfSsl(key, extra_nodes).front().Reveal(), PublicKeyOf(key)}));
}

absl::StatusOr<FormatPlan> PlanWolfBoot(const ParameterSet& params) {
  const LeafParams& leaf = params.top().leaf;
  if (leaf.hash != HashFunction::kSha256 || leaf.n != 32) {
    return CannotHold("wolfBoot", params, "it takes only SHA-256 sets with n = 32");
  }
  if (IsXmss(params) && params.HeightFrom(0) > 32) {
    return CannotHold("wolfBoot", params, "it is built for XMSS heights up to 32");
  }
  return kWolfSslFormat.Plan(params);
}

}  // namespace

constexpr KeyFormat kWolfSslFormat = {
    "wolfSSL", {Scheme::kXmss, Scheme::kLms}, &PlanWolfSsl, &EncodeWolfSsl};
constexpr KeyFormat kWolfSslLmsStateFormat = {
    "wolfssl-lms-state", {Scheme::kLms}, &PlanWolfSslLmsState, &EncodeWolfSslLmsState};
constexpr KeyFormat kWolfBootFormat = {
    "wolfBoot", {Scheme::kXmss, Scheme::kLms}, &PlanWolfBoot, &EncodeWolfBoot};

std::optional<ForeignKey> FromWolfSslLms(ByteView file) {
  for (const size_t n : {32, 24}) {
    const size_t core_size = kHssCoreHeader + n + kLmsIdSize;
    if (file.size() < core_size) continue;
    const ByteView core = file.last(core_size);
    // A key with a stored state starts with its next leaf, SEED and I.
    const bool has_state =
        file.size() > 2 * core_size && file.subspan(4 + n, kLmsIdSize) == core.last(kLmsIdSize);
    if (!has_state && file.size() > core_size) continue;
    std::optional<ForeignKey> key = FromHssCore(core, has_state ? "wolfssl-lms-state" : "wolfssl");
    if (!key.has_value()) continue;
    // Where hash-sigs has the set, the two tools' files are the same.
    const LeafParams& leaf = key->params.top().leaf;
    if (!has_state && leaf.hash == HashFunction::kSha256 && n == 32) key->format = "hash-sigs";
    return key;
  }
  return std::nullopt;
}

std::optional<ForeignKey> FromWolfBoot(ByteView file) {
  constexpr size_t kHssCoreSize = kHssCoreHeader + 32 + kLmsIdSize;
  constexpr size_t kXmssPublicKeySize = 68;
  if (file.size() <= kXmssPublicKeySize) return std::nullopt;
  std::optional<ForeignKey> key = FromHssCore(file.first(kHssCoreSize), "wolfboot");
  for (const PublicKey& public_key : ParsePublicKey(file.subspan(kHssCoreSize))) {
    if (!key.has_value() || public_key.top != key->params.top()) continue;
    key->public_key = public_key;
  }
  if (!key.has_value() || !key->public_key.has_value()) {
    key = FromXmssCore(file, file.last(kXmssPublicKeySize), "wolfboot");
  }
  if (key.has_value()) key->profile = "wolfboot";
  return key;
}

}  // namespace keygrove
