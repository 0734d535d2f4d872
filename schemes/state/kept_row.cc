#include "schemes/state/kept_row.h"

#include <bit>

#include <algorithm>
#include <ranges>
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "schemes/signing.h"
#include "schemes/slhdsa/framing.h"

namespace keygrove {
namespace {

class KeptRowState final : public KeyState {
 public:
  absl::Status CheckCanMake(const ParameterSet& params, std::optional<int> bds_k) const override {
    if (!bds_k.has_value()) return CheckListed(params);
    return absl::InvalidArgumentError(
        absl::StrCat(params.name, " has no BDS state, since its leaves sign in no order"));
  }

  absl::Status CheckHasSectors(const ParameterSet& params) const override {
    return absl::InvalidArgumentError(absl::StrCat(
        params.name, " is stateless, so it has no sectors: each message chooses its own leaves"));
  }

  size_t LevelsHeld(const ParameterSet& /*params*/) const override { return 1; }

  std::vector<NodeId> NodesHeld(const ParameterSet& params, size_t /*level*/, int /*bds_k*/,
                                LeafIndex /*leaf*/) const override {
    return KeptIds(params);
  }

  absl::Status Start(const Hasher& /*hasher*/, PrivateKey& key) const override {
    StartBlank(key);
    if (UpperLevels(key).has_value()) return absl::OkStatus();
    return absl::DataLossError("the nodes that it keeps do not lead to the root");
  }

  void StartBlank(PrivateKey& key) const override {
    for (const auto& [id, node] : key.levels.front().bds.nodes) key.kept_nodes.push_back(node);
    key.levels.clear();
  }

  uint32_t FileVersion(const PrivateKey& /*key*/) const override { return 3; }

  absl::Status CheckNodes(const PrivateKey& key) const override {
    if (!key.levels.empty() || key.kept_nodes.size() != KeptIds(key.params).size()) {
      return absl::InvalidArgumentError("a list of nodes has the wrong length");
    }
    if (UpperLevels(key).has_value()) return absl::OkStatus();
    return absl::InvalidArgumentError("its public key is not its top tree's");
  }

  absl::Status CheckOptions(const SigningOptions& options) const override {
    return options.trials > 1 ? NoTrials() : absl::OkStatus();
  }

  bool RereadsMessages(const MessageOptions& options) const override {
    return options.prehash.empty();
  }

  size_t MostAtOnce(const ParameterSet& params) const override {
    constexpr uint64_t kMostForsLeaves = uint64_t{1} << 30;
    const StatelessParams& own = *params.stateless;
    return std::bit_floor(kMostForsLeaves / (uint64_t{1} * own.fors_trees << own.fors.height));
  }

  absl::StatusOr<std::vector<Bytes>> Sign(const SigningTools& tools, PrivateKey& key,
                                          absl::Span<const MessageSource> messages,
                                          const SigningOptions& options) const override {
    std::vector<MessageDigest> digests;
    for (const MessageSource& message : messages) {
      // FIPS 205, algorithm 19, step 2.
      const ByteView seed = key.public_key.public_seed;
      KG_ASSIGN_OR_RETURN(const SecretBytes addrnd, options.deterministic
                                                        ? SecretBytes(seed)
                                                        : SecretBytes::Random(seed.size()));
      KG_ASSIGN_OR_RETURN(const MessageSource framed,
                          FrameMessage(key.public_key, message, options.message));
      KG_ASSIGN_OR_RETURN(
          digests.emplace_back(),
          DigestToSign(key.params, key.seeds, key.public_key, addrnd.Reveal(), framed));
    }
    KG_ASSIGN_OR_RETURN(std::vector<Bytes> signatures,
                        tools.SignDigests(key, std::move(digests), options));
    if (CountsSignatures(key.params)) key.next_index = key.next_index + signatures.size();
    return signatures;
  }

  bool LooksLikeOwn(const PrivateKey& key, const Signature& signature) const override {
    const NodeMap upper = UpperLevels(key).value_or(NodeMap());
    return std::ranges::count(upper | std::views::values, signature.front().path.back()) > 0;
  }

  absl::Status MoveForward(const SigningTools& /*tools*/, PrivateKey& key,
                           const SignatureIndex& index) const override {
    key.next_index = index;  // It is only a count.
    return absl::OkStatus();
  }
};

}  // namespace

const KeyState& KeptRow() { return Singleton<KeptRowState>(); }

std::vector<NodeId> KeptIds(const ParameterSet& params) {
  const uint32_t level = params.stateless->kept_level;
  std::vector<NodeId> ids(LeavesUnder(RootOf(params.top())) >> level);
  for (uint32_t index = 0; index < ids.size(); ++index) ids[index] = {level, index};
  return ids;
}

std::optional<NodeMap> UpperLevels(const PrivateKey& key) {
  if (!key.params.stateless) return std::nullopt;
  const std::vector<NodeId> ids = KeptIds(key.params);
  if (key.kept_nodes.size() != ids.size()) return std::nullopt;
  const TreeParams& top = key.params.top();
  const TreeSpec tree = {
      top, {}, key.public_key.public_seed, static_cast<uint32_t>(key.params.levels.size() - 1)};
  NodeMap nodes;
  for (NodeId id : ids) {
    nodes[id] = key.kept_nodes[id.index];
    for (; id.index % 2 == 1; id = ParentOf(id)) {
      nodes[ParentOf(id)] =
          TreeRulesFor(top).Parent(tree, ParentOf(id), nodes[SiblingOf(id)], nodes[id]);
    }
  }
  if (nodes[RootOf(top)] != key.public_key.root) return std::nullopt;
  return nodes;
}

}  // namespace keygrove
