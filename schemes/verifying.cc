#include "schemes/verifying.h"

#include "base/status_macros.h"
#include "schemes/core/plain_hash.h"
#include "schemes/slhdsa/framing.h"
#include "schemes/stateless.h"
#include "schemes/table.h"

namespace keygrove {

Bytes PrefixOf(const Node& root, const TreeSignature& part) {
  return TreeRulesFor(part.tree.params).MessagePrefix(root, part.tree, part.leaf, part.randomizer);
}

absl::StatusOr<Node> HashMessage(const LeafParams& params, ByteView prefix,
                                 const MessageSource& message) {
  const auto [function, size] = OtsRulesFor(params).MessageHash(params);
  PlainHash hash(function, size);
  hash.Start();
  hash.Add(prefix);
  KG_RETURN_IF_ERROR(message([&](ByteView piece) { hash.Add(piece); }));
  Node digest;
  hash.Finish(digest);
  return digest;
}

absl::Status CheckOptionsFit(const PublicKey& key, const MessageOptions& options) {
  KG_RETURN_IF_ERROR(CheckLeafKind(key.top.leaf));
  return SettleOptions(key, options).status();
}

absl::StatusOr<SignatureIndex> Verify(const Hasher& hasher, const PublicKey& key,
                                      ByteView signature, const MessageSource& message,
                                      const MessageOptions& options) {
  KG_RETURN_IF_ERROR(CheckOptionsFit(key, options));
  const PlainHash::SpareContext spare;
  if (IsStateless(key)) {
    KG_ASSIGN_OR_RETURN(const MessageSource framed, FrameMessage(key, message, options));
    KG_ASSIGN_OR_RETURN(const StatelessSignature read, ReadStateless(key, signature, framed));
    KG_RETURN_IF_ERROR(VerifyStateless(hasher, key, {read}).front());
    return 0;
  }
  KG_ASSIGN_OR_RETURN(const Signature parts, WireFor(key.top).ParseSignature(key, signature));
  KG_ASSIGN_OR_RETURN(const DigestClaim claim, ClaimOf(key, parts, message));
  KG_RETURN_IF_ERROR(VerifyClaims(hasher, {claim}).front().status());
  return IndexOf(parts);
}

absl::StatusOr<DigestClaim> ClaimOf(const PublicKey& key, const Signature& signature,
                                    const MessageSource& message) {
  const TreeSignature& bottom = signature.back();
  const MessageSource counted = [&](const auto& take) {
    absl::Status status = message(take);
    if (RowOf(key.top.leaf.scheme).has_counter) take(BigEndian(bottom.counter, 8));
    return status;
  };
  KG_ASSIGN_OR_RETURN(const Node digest,
                      HashMessage(bottom.tree.params.leaf, PrefixOf(key.root, bottom), counted));
  return DigestClaim{signature, digest};
}

// RFC 8391 algorithms 13 and 17; RFC 8554 algorithm 6a and section 6.3. Each turn checks the lowest
// level that is left of each claim, and a claim counts as valid only after its top level.
std::vector<absl::StatusOr<Node>> VerifyClaims(const Hasher& hasher,
                                               absl::Span<const DigestClaim> claims) {
  struct Climber {
    size_t place;
    DigestClaim rest;
    std::optional<Node> bottom_leaf;
  };
  const PlainHash::SpareContext spare;
  static const auto* const kInvalid = new absl::Status(NotThisMessage());
  std::vector<absl::StatusOr<Node>> verdicts(claims.size(), *kInvalid);
  std::vector<Climber> climbers;
  climbers.reserve(claims.size());
  for (size_t i = 0; i < claims.size(); ++i) climbers.push_back({i, claims[i], std::nullopt});
  std::vector<SignedDigest> lowest;
  while (true) {
    std::erase_if(climbers, [](const Climber& climber) {
      if (climber.rest.signature.empty()) return true;
      const TreeSignature& part = climber.rest.signature.back();
      return !OtsRulesFor(part.tree.params.leaf)
                  .Admits(part.tree, part.leaf, climber.rest.digest, part.values);
    });
    if (climbers.empty()) return verdicts;
    lowest.clear();
    for (const Climber& each : climbers)
      lowest.push_back({&each.rest.signature.back(), each.rest.digest});
    const std::vector<LeafAndRoot> implied = hasher.ImpliedNodes(lowest);
    for (size_t i = 0; i < climbers.size(); ++i) {
      auto& [place, rest, bottom_leaf] = climbers[i];
      const TreeSignature& part = rest.signature.back();
      const auto& [leaf, root] = implied[i];
      rest.signature.remove_suffix(1);
      if (!bottom_leaf.has_value()) bottom_leaf = leaf;
      if (rest.signature.empty()) {
        if (part.root == root) verdicts[place] = *bottom_leaf;
      } else if (part.root.value_or(root) != root) {
        rest.signature = {};
      } else {
        const TreeSignature& parent = rest.signature.back();
        rest.digest = TreeRulesFor(part.tree.params)
                          .LinkDigest(parent.tree, parent.leaf, parent.randomizer, part.tree, root);
      }
    }
  }
}

}  // namespace keygrove
