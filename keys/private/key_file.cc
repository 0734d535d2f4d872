#include "keys/private/key_file.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "base/files/passphrase_file.h"
#include "base/status_macros.h"
#include "keygrove/v1/key_file.pb.h"
#include "keys/private/key_frame.h"
#include "schemes/core/byte_reader.h"
#include "schemes/state/key_state.h"

namespace keygrove {
namespace {

absl::Status Damaged(std::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat("the key file is damaged: ", what));
}

absl::Status DamagedUnless(const absl::Status& check) {
  return check.ok() ? check : Damaged(check.message());
}

// Takes a NodeMap or a NodeRow.
void EncodeNodes(const auto& nodes, const TreeParams& tree, v1::Nodes& message) {
  message.mutable_numbers()->Reserve(static_cast<int>(nodes.size()));
  std::string& values = *message.mutable_values();
  values.reserve(nodes.size() * tree.leaf.n);
  for (const auto& [id, node] : nodes) {
    message.add_numbers((uint32_t{1} << (tree.height - id.level)) + id.index);
    values.append(AsText(ValueOf(node, tree.leaf.n)));
  }
}

absl::StatusOr<NodeRow> DecodeList(const v1::Nodes& message, const TreeParams& tree, int most) {
  if (message.numbers_size() > most) return Damaged("a tree's state has too many nodes");
  NodeRow nodes;
  nodes.reserve(message.numbers_size());
  ByteReader values(AsBytes(message.values()));
  for (const uint32_t number : message.numbers()) {
    const int depth = std::bit_width(number) - 1;
    if (depth < 0 || depth > tree.height) return Damaged("a node lies outside its tree");
    const NodeId id = {static_cast<uint32_t>(tree.height - depth), number - (1U << depth)};
    nodes.push_back({id, values.TakeNode(tree.leaf.n)});
  }
  if (!values.ended_exactly()) return Damaged("a list of nodes has the wrong length");
  return nodes;
}

absl::StatusOr<NodeMap> DecodeNodes(const v1::Nodes& message, const TreeParams& tree, int k) {
  // The retained nodes, and for each level a path node and a treehash stack.
  KG_ASSIGN_OR_RETURN(const NodeRow list,
                      DecodeList(message, tree, (1 << k) + (tree.height + 2) * tree.height));
  NodeMap nodes;
  for (const auto& [id, value] : list) nodes.emplace_hint(nodes.end(), id, value);
  if (nodes.size() != list.size()) return Damaged("a list of nodes has the wrong length");
  return nodes;
}

absl::StatusOr<LevelState> DecodeLevel(const v1::Level& message, const TreeParams& tree,
                                       bool is_bottom) {
  LevelState state;
  state.bds.k = static_cast<int>(message.bds_k());
  if (!ValidateBdsK(state.bds.k, tree.height).ok()) return Damaged("its BDS K is out of range");
  KG_ASSIGN_OR_RETURN(state.bds.nodes, DecodeNodes(message.current(), tree, state.bds.k));
  KG_ASSIGN_OR_RETURN(state.following, DecodeNodes(message.following(), tree, state.bds.k));
  KG_ASSIGN_OR_RETURN(state.bds.row, DecodeList(message.row(), tree, kMaxRowNodes));
  KG_ASSIGN_OR_RETURN(state.following_row, DecodeList(message.following_row(), tree, kMaxRowNodes));
  ByteReader link(AsBytes(message.link()));
  state.link = link.TakeNodes(is_bottom ? 0 : tree.leaf.chains, tree.leaf.n);
  ByteReader next_link(AsBytes(message.next_link()));
  state.next_link = next_link.TakeNodes(next_link.left() > 0 ? state.link.size() : 0, tree.leaf.n);
  if (!link.ended_exactly() || !next_link.ended_exactly()) {
    return Damaged("a tree's signature has the wrong length");
  }
  KG_ASSIGN_OR_RETURN(state.prepared, DecodeNodes(message.prepared(), tree, kMinBdsK));
  return state;
}

absl::Status DecodeIndexes(const v1::KeyFileBody& body, StoredKey& stored) {
  PrivateKey& key = stored.key;
  SignatureIndex previous;
  for (const auto& [bytes, index] : {std::pair(&body.first_index(), &key.range.first),
                                     {&body.state_index(), &key.next_index},
                                     {&body.next_index(), &stored.spent},
                                     {&body.end_index(), &key.range.end}}) {
    const absl::StatusOr<SignatureIndex> value = SignatureIndex::FromBigEndian(AsBytes(*bytes));
    if (!value.ok() || *value < previous) return Damaged("an index is out of range");
    previous = *index = *value;
  }
  if (key.range.first == key.range.end || key.range.end > SignatureCount(key.params) ||
      stored.spent - key.next_index > MaxReservation(key.params)) {
    return Damaged("an index is out of range");
  }
  return absl::OkStatus();
}

absl::Status DecodeSeeds(const v1::KeyFileBody& body, ByteView seeds, StoredKey& stored) {
  if (body.has_locked_seeds()) {
    const v1::LockedSeeds& locked = body.locked_seeds();
    stored.locked_seeds = {locked.log2_cost(), locked.salt(), locked.nonce(), locked.ciphertext()};
    return seeds.empty() ? absl::OkStatus() : Damaged("its seeds are both locked and open");
  }
  stored.key.seeds = SecretBytes(seeds);
  return CheckSeedsFit(stored.key);
}

absl::Status DecodeState(const v1::KeyFileBody& body, PrivateKey& key) {
  const std::vector<TreeParams>& trees = key.params.levels;
  if (std::cmp_greater(body.levels_size(), trees.size())) return Damaged("wrong number of levels");
  for (const v1::Level& message : body.levels()) {
    const size_t level = key.levels.size();
    KG_ASSIGN_OR_RETURN(key.levels.emplace_back(),
                        DecodeLevel(message, trees[level], level + 1 == trees.size()));
  }
  ByteReader kept(AsBytes(body.kept_nodes()));
  const int n = key.params.top().leaf.n;
  key.kept_nodes = kept.TakeNodes(kept.left() / n, n);
  if (!kept.ended_exactly()) return Damaged("a list of nodes has the wrong length");
  return DamagedUnless(StateOf(key.params).CheckNodes(key));
}

bool HasLeafSeeds(const PrivateKey& key) {
  return key.params.top().leaf.derivation == Derivation::kLeafSeed;
}

uint32_t VersionFor(const PrivateKey& key) {
  if (HasLeafSeeds(key)) return kLeafSeedKeyVersion;
  return std::max(StateOf(key.params).FileVersion(key), key.mark_id.empty() ? 1 : kBoundKeyVersion);
}

SecretBytes Encode(const PrivateKey& key, const SignatureIndex& spent,
                   const std::optional<LockedSeeds>& locked) {
  v1::KeyFileBody body;
  body.set_params(key.params.name);
  body.set_public_key(AsText(PublicKeyOf(key)));
  body.set_profile(key.profile);
  body.set_mark_id(key.mark_id);
  body.set_leaf_seeds(HasLeafSeeds(key));
  body.set_first_index(AsText(key.range.first.ToBigEndian()));
  body.set_end_index(AsText(key.range.end.ToBigEndian()));
  // A key that has skipped a faulty subtree may be ahead of what its signer has spent.
  body.set_next_index(AsText(std::max(spent, key.next_index).ToBigEndian()));
  body.set_state_index(AsText(key.next_index.ToBigEndian()));
  for (size_t level = 0; level < key.levels.size(); ++level) {
    const TreeParams& tree = key.params.levels[level];
    const LevelState& state = key.levels[level];
    v1::Level& message = *body.add_levels();
    message.set_bds_k(state.bds.k);
    EncodeNodes(state.bds.nodes, tree, *message.mutable_current());
    if (!state.following.empty()) EncodeNodes(state.following, tree, *message.mutable_following());
    message.set_link(AsText(JoinNodes(state.link, tree.leaf.n)));
    if (!state.prepared.empty()) EncodeNodes(state.prepared, tree, *message.mutable_prepared());
    message.set_next_link(AsText(JoinNodes(state.next_link, tree.leaf.n)));
    if (!state.bds.row.empty()) EncodeNodes(state.bds.row, tree, *message.mutable_row());
    if (!state.following_row.empty()) {
      EncodeNodes(state.following_row, tree, *message.mutable_following_row());
    }
  }
  body.set_kept_nodes(AsText(JoinNodes(key.kept_nodes, key.params.top().leaf.n)));
  if (locked.has_value()) {
    v1::LockedSeeds& message = *body.mutable_locked_seeds();
    message.set_log2_cost(locked->log2_cost);
    message.set_salt(locked->salt);
    message.set_nonce(locked->nonce);
    message.set_ciphertext(locked->ciphertext);
  }
  return WrapKeyFrame({locked.has_value() ? ByteView() : key.seeds.Reveal(),
                       AsBytes(body.SerializeAsString()), VersionFor(key)});
}

}  // namespace

uint64_t MaxReservation(const ParameterSet& params) {
  return StateOf(params).SeedsMoveOn() ? 0 : kMaxReservation;
}

absl::Status CheckSeedsFit(const PrivateKey& key) {
  return DamagedUnless(StateOf(key.params).CheckSeeds(key));
}

bool LooksLikeKeyFile(ByteView file) { return AsText(file).starts_with(kKeyFileMagic); }

SecretBytes EncodeKeyFile(const StoredKey& stored) {
  return Encode(stored.key, stored.spent, stored.locked_seeds);
}

SecretBytes EncodeKeyFile(const PrivateKey& key) {
  return Encode(key, key.next_index, std::nullopt);
}

absl::StatusOr<StoredKey> DecodeKeyFile(ByteView file) {
  KG_ASSIGN_OR_RETURN(const KeyFrame frame, UnwrapKeyFrame(file));
  v1::KeyFileBody body;
  if (!body.ParseFromString(AsText(frame.body))) return Damaged("its body does not parse");
  StoredKey stored;
  PrivateKey& key = stored.key;
  KG_ASSIGN_OR_RETURN(key.params, FindParameterSet(body.params()));
  KG_RETURN_IF_ERROR(DecodeIndexes(body, stored));
  if (!body.profile().empty() && std::ranges::count(kProfileNames, body.profile()) == 0) {
    return Damaged("its profile is unknown");
  }
  key.profile = body.profile();
  key.mark_id = body.mark_id();

  const std::optional<PublicKey> public_key =
      WireFor(key.params.top()).ParsePublicKeyOf(key.params, AsBytes(body.public_key()));
  if (!public_key.has_value()) return Damaged("its public key is not its top tree's");
  key.public_key = *public_key;
  if (body.leaf_seeds()) {
    key.params = WithDerivation(std::move(key.params), Derivation::kLeafSeed);
    KG_RETURN_IF_ERROR(DamagedUnless(CheckLeafKinds(key.params)));
  }
  KG_RETURN_IF_ERROR(DecodeState(body, key));
  if (frame.version != VersionFor(key)) {
    return Damaged("its binding or its state does not fit its version");
  }
  KG_RETURN_IF_ERROR(DecodeSeeds(body, frame.seeds, stored));
  return stored;
}

absl::StatusOr<SecretBytes> RelockKeyFile(ByteView file, ByteView present, ByteView next) {
  KG_ASSIGN_OR_RETURN(StoredKey stored, DecodeKeyFile(file));
  KG_RETURN_IF_ERROR(CheckPassphraseFits(stored.locked_seeds.has_value(), !present.empty()));
  const Bytes public_key = PublicKeyOf(stored.key);
  if (stored.locked_seeds.has_value()) {
    KG_ASSIGN_OR_RETURN(stored.key.seeds,
                        Passphrase(SecretBytes(present)).Unlock(*stored.locked_seeds, public_key));
    stored.locked_seeds.reset();
  }
  if (!next.empty()) {
    KG_ASSIGN_OR_RETURN(stored.locked_seeds,
                        Passphrase(SecretBytes(next)).Lock(stored.key.seeds, public_key));
  }
  return EncodeKeyFile(stored);
}

}  // namespace keygrove
