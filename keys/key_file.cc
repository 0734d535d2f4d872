#include "keys/key_file.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "keygrove/v1/key_file.pb.h"
#include "keys/key_frame.h"
#include "schemes/status_macros.h"

namespace keygrove {
namespace {

absl::Status Damaged(std::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat("the key file is damaged: ", what));
}

std::string Join(const std::vector<Node>& nodes, int n) {
  std::string joined;
  for (const Node& node : nodes) joined += AsText(ValueOf(node, n));
  return joined;
}

absl::StatusOr<std::vector<Node>> Split(std::string_view joined, size_t count, int n) {
  if (joined.size() != count * n) return Damaged("a list of nodes has the wrong length");
  std::vector<Node> nodes(count);
  for (size_t i = 0; i < count; ++i) std::ranges::copy(joined.substr(i * n, n), nodes[i].bytes);
  return nodes;
}

}  // namespace

bool LooksLikeKeyFile(ByteView file) { return AsText(file).starts_with(kKeyFileMagic); }

SecretBytes EncodeKeyFile(const PrivateKey& key) {
  const int n = key.params.tree.leaf.n;
  v1::KeyFileBody body;
  body.set_params(key.params.name);
  body.set_next_index(key.next_index);
  body.set_root(Join({key.root}, n));
  v1::BdsState& bds = *body.mutable_bds();
  bds.set_k(key.bds.k);
  bds.set_auth(Join(key.bds.nodes.auth, n));
  bds.set_treehash(Join(key.bds.nodes.treehash, n));
  bds.set_retained(Join(key.bds.nodes.retained, n));
  return WrapKeyFrame({key.seeds.Reveal(), AsBytes(body.SerializeAsString())});
}

absl::StatusOr<PrivateKey> DecodeKeyFile(ByteView file) {
  KG_ASSIGN_OR_RETURN(const KeyFrame frame, UnwrapKeyFrame(file));
  v1::KeyFileBody body;
  if (!body.ParseFromString(AsText(frame.body))) return Damaged("its body does not parse");
  PrivateKey key;
  KG_ASSIGN_OR_RETURN(key.params, FindParameterSet(body.params()));
  const TreeParams& tree = key.params.tree;
  const int n = tree.leaf.n;
  if (frame.seeds.size() != RulesFor(tree).SeedSize(tree)) return Damaged("wrong seed length");
  key.seeds = SecretBytes(frame.seeds);
  key.next_index = body.next_index();
  if (key.next_index > SignatureCount(key.params)) return Damaged("its index is out of range");
  KG_ASSIGN_OR_RETURN(const std::vector<Node> root, Split(body.root(), 1, n));
  key.root = root.front();
  key.bds.k = static_cast<int>(body.bds().k());
  KG_RETURN_IF_ERROR(ValidateBdsK(key.bds.k, tree.height));
  const BdsNodes<NodeId> layout = InitialBdsLayout(tree.height, key.bds.k);
  BdsNodes<Node>& nodes = key.bds.nodes;
  KG_ASSIGN_OR_RETURN(nodes.auth, Split(body.bds().auth(), layout.auth.size(), n));
  KG_ASSIGN_OR_RETURN(nodes.treehash, Split(body.bds().treehash(), layout.treehash.size(), n));
  KG_ASSIGN_OR_RETURN(nodes.retained, Split(body.bds().retained(), layout.retained.size(), n));
  return key;
}

size_t KeyFileSize(const ParameterSet& params, int bds_k) {
  const BdsNodes<NodeId> layout = InitialBdsLayout(params.tree.height, bds_k);
  const auto blank = [](const std::vector<NodeId>& ids) { return std::vector<Node>(ids.size()); };
  return EncodeKeyFile(
             {params,
              SecretBytes(RulesFor(params.tree).SeedSize(params.tree)),
              Node(),
              {bds_k, {blank(layout.auth), blank(layout.treehash), blank(layout.retained)}}})
      .size();
}

}  // namespace keygrove
