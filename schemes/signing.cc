#include "schemes/signing.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "schemes/core/plain_hash.h"
#include "schemes/state/traversal.h"
#include "schemes/table.h"
#include "schemes/xmss/counter_sets.h"

namespace keygrove {
namespace {

// Null for a key whose leaves sign in no order.
const Traversal* TraversalOf(const PrivateKey& key) {
  return dynamic_cast<const Traversal*>(&StateOf(key.params));
}

absl::Status CheckHasNextIndex(const PrivateKey& key) {
  KG_RETURN_IF_ERROR(CheckLeafKinds(key.params));
  if (TraversalOf(key) == nullptr) {
    return absl::InvalidArgumentError("a stateless key signs on the engine; use a Signer");
  }
  return key.exhausted() ? NoSignaturesLeft(key.range) : absl::OkStatus();
}

// Replaces the randomizer by the best trial's, and returns the digest under that.
absl::StatusOr<Node> HashBestTrial(const Hasher& hasher, const Node& root, TreeSignature& part,
                                   const MessageSource& message, uint32_t trials) {
  const LeafParams& params = part.tree.params.leaf;
  Bytes input = PrefixOf(root, part);
  const size_t prefix_size = input.size();
  uint64_t size = 0;
  KG_RETURN_IF_ERROR(ReadWhile(message, [&](ByteView piece) {
    size += piece.size();
    if (size <= kMaxTrialMessageSize) Append(input, piece);
    return size <= kMaxTrialMessageSize;
  }));
  if (size > kMaxTrialMessageSize) return TooLongForTrials();
  part.randomizer =
      XmssTrialRandomizer(part.randomizer, params.n, hasher.BestTrial(params, input, trials));
  return HashMessage(params, PrefixOf(root, part), MessageIn(ByteView(input).subspan(prefix_size)));
}

// Sets what the signer may choose in `part`, and returns the digest that its leaf is to sign.
absl::StatusOr<Node> ChooseDigest(const Hasher& hasher, const Node& root, TreeSignature& part,
                                  const MessageSource& message, uint32_t trials,
                                  const LoopRunner& run_loop) {
  const TreeParams& params = part.tree.params;
  const SchemeRow& row = RowOf(params.leaf.scheme);
  if (trials > 1 && !row.has_trials) return NoTrials();
  if (trials > 1 && !row.has_counter) return HashBestTrial(hasher, root, part, message, trials);
  const Bytes prefix = PrefixOf(root, part);
  if (!row.has_counter) return HashMessage(params.leaf, prefix, message);
  KG_ASSIGN_OR_RETURN(const UncountedHash hash, UncountedHash::Of(prefix, message));
  KG_ASSIGN_OR_RETURN(part.counter,
                      FindCounter(hasher, params.leaf, hash, TargetSum(params), trials, run_loop));
  return hash.DigestWith(part.counter);
}

// Whether the next signature's leaf leads to its tree's root, and that tree is linked.
bool IsFitToSign(const Hasher& hasher, const PrivateKey& key, const Signature& parts) {
  const TreeSignature& bottom = parts.back();
  const std::map<LeafIndex, Node>& known = key.levels.back().bds.known_leaves;
  const Node leaf = known.contains(bottom.leaf) ? known.at(bottom.leaf)
                                                : hasher.Leaves(bottom.tree, {bottom.leaf}).front();
  const auto lacks_link = [](const TreeSignature& part) { return part.values.front() == Node(); };
  return Climb(bottom.tree, bottom.leaf, leaf, bottom.path) == bottom.root &&
         std::none_of(parts.begin(), parts.end() - 1, lacks_link);
}

// A key that was mended in part is unfit, whatever stopped the work, so every error is Internal.
absl::Status Mend(const PrivateKey& key, const Mender& mend) {
  if (!key.has_rows() || mend == nullptr) return Faulty("the signature");
  const absl::Status status = mend();
  return status.ok() ? status : absl::InternalError(status.message());
}

struct Verified {
  Bytes signature;
  Node leaf;
};

// A stream cannot be read again, so the check starts from the digest, which is that of `prefix` and
// the message.
std::optional<Verified> CompleteAndVerify(const Hasher& hasher, const PublicKey& key,
                                          Signature& parts, const Bytes& prefix,
                                          const Node& digest) {
  TreeSignature& bottom = parts.back();
  bottom.values = hasher.SignDigest(bottom.tree, bottom.leaf, digest);
  const WireRules& wire = WireFor(key.top);
  Bytes signature = wire.EncodeSignature(parts);
  const absl::StatusOr<Signature> parsed = wire.ParseSignature(key, signature);
  if (parsed.ok() && PrefixOf(key.root, parsed->back()) == prefix &&
      parsed->back().counter == bottom.counter) {
    const absl::StatusOr<Node> leaf = VerifyDigest(hasher, *parsed, digest);
    if (leaf.ok()) return Verified{std::move(signature), *leaf};
  }
  // One-time keys may have signed wrong values in it.
  Wipe(signature.data(), signature.size());
  return std::nullopt;
}

}  // namespace

absl::Status Faulty(std::string_view what) {
  return absl::InternalError(
      absl::StrCat(what,
                   " failed its own check and was withheld: the key's state is damaged, or this "
                   "machine's CPU or memory is faulty"));
}

absl::Status TooLongForTrials() {
  return absl::InvalidArgumentError(
      "fast verification takes messages of up to 16 MiB; sign a digest or a manifest");
}

absl::Status NoSignaturesLeft(const IndexRange& range) {
  return absl::OutOfRangeError(
      absl::StrCat("the key has no signatures left: all ", range.end - range.first, " are spent"));
}

absl::Status TooFewSignaturesLeft(const SignatureIndex& left, size_t wanted) {
  return absl::OutOfRangeError(absl::StrCat(
      "the key has only ", left, " signatures left, so none of the ", wanted, " was made"));
}

absl::Status NoTrials() {
  return absl::InvalidArgumentError("fast verification is for XMSS, XMSS^MT and XMSS-BR keys only");
}

absl::Status HasNoState(const ParameterSet& params, std::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat(params.name, " is stateless, so its keys have no ",
                                                 what, "; any copy of one may sign"));
}

Signature DraftSignature(const PrivateKey& key) {
  const std::vector<LeafIndex> leaves = LeavesAt(key.params, key.next_index);
  std::vector<TreeSpec> trees = TraversalOf(key)->TreesInUse(key);
  Signature parts;
  for (size_t level = 0; level < trees.size(); ++level) {
    const TreeParams& params = key.params.levels[level];
    const LevelState& state = key.levels[level];
    const Node randomizer = TreeRulesFor(params).Randomizer(key.seeds, trees[level], leaves[level]);
    parts.push_back({std::move(trees[level]), leaves[level], randomizer, state.link,
                     AuthenticationPath(state.bds.nodes, params.height, leaves[level]),
                     key.RootOfLevel(level)});
  }
  return parts;
}

absl::Status LinkTrees(const Hasher& hasher, PrivateKey& key, size_t level) {
  if (level + 1 >= key.levels.size()) return absl::OkStatus();
  Signature parts = DraftSignature(key);
  for (; level + 1 < parts.size(); ++level) {
    TreeSignature& part = parts[level];
    const TreeSignature& child = parts[level + 1];
    // Computed again for the check, which a wrong digest would otherwise pass.
    const auto digest = [&] {
      return TreeRulesFor(part.tree.params)
          .LinkDigest(part.tree, part.leaf, part.randomizer, child.tree, *child.root);
    };
    part.values = hasher.SignDigest(part.tree, part.leaf, digest());
    if (!VerifyDigest(hasher, {&part, 1}, digest()).ok()) {
      key.levels[level].link.assign(part.values.size(), Node());
      return Faulty("a tree's signature");
    }
    key.levels[level].link = part.values;
  }
  return absl::OkStatus();
}

absl::StatusOr<Bytes> Sign(const Hasher& hasher, PrivateKey& key, const MessageSource& message,
                           uint32_t trials, const LoopRunner& run_loop, const Mender& mend) {
  KG_RETURN_IF_ERROR(CheckHasNextIndex(key));
  const PlainHash::SpareContext spare;
  Signature parts = DraftSignature(key);
  // The message's hash depends on the index, so any skipping must come before the message is read.
  if (key.has_rows() && !IsFitToSign(hasher, key, parts)) {
    KG_RETURN_IF_ERROR(Mend(key, mend));
    KG_RETURN_IF_ERROR(CheckHasNextIndex(key));
    parts = DraftSignature(key);
  }
  const Node& root = key.public_key.root;
  KG_ASSIGN_OR_RETURN(const Node digest,
                      ChooseDigest(hasher, root, parts.back(), message, trials, run_loop));
  const Bytes prefix = PrefixOf(root, parts.back());
  std::optional<Verified> verified =
      CompleteAndVerify(hasher, key.public_key, parts, prefix, digest);
  if (!verified.has_value()) {
    const SignatureIndex index = key.next_index;
    KG_RETURN_IF_ERROR(Mend(key, mend));
    if (key.next_index != index) return Faulty("the signature");
    const Signature failed = std::exchange(parts, DraftSignature(key));
    parts.back().randomizer = failed.back().randomizer;
    parts.back().counter = failed.back().counter;
    verified = CompleteAndVerify(hasher, key.public_key, parts, prefix, digest);
  }
  if (!verified.has_value()) return Faulty("the signature");
  KG_RETURN_IF_ERROR(TraversalOf(key)->Step(hasher, key, parts, verified->leaf));
  return std::move(verified->signature);
}

absl::Status Skip(const Hasher& hasher, PrivateKey& key) {
  KG_RETURN_IF_ERROR(CheckHasNextIndex(key));
  return TraversalOf(key)->Step(hasher, key, DraftSignature(key), std::nullopt);
}

}  // namespace keygrove
