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
  if (IsStateless(key)) {
    KG_ASSIGN_OR_RETURN(const MessageSource framed, FrameMessage(key, message, options));
    KG_ASSIGN_OR_RETURN(const StatelessSignature read, ReadStateless(key, signature, framed));
    KG_RETURN_IF_ERROR(VerifyStateless(hasher, key, {read}).front());
    return 0;
  }
  KG_ASSIGN_OR_RETURN(const Signature parts, WireFor(key.top).ParseSignature(key, signature));
  const TreeSignature& bottom = parts.back();
  const Bytes prefix = PrefixOf(key.root, bottom);
  const MessageSource counted = [&](const auto& take) {
    absl::Status status = message(take);
    if (RowOf(key.top.leaf.scheme).has_counter) take(BigEndian(bottom.counter, 8));
    return status;
  };
  KG_ASSIGN_OR_RETURN(const Node digest, HashMessage(bottom.tree.params.leaf, prefix, counted));
  KG_RETURN_IF_ERROR(VerifyDigest(hasher, parts, digest).status());
  return IndexOf(parts);
}

// RFC 8391 algorithms 13 and 17; RFC 8554 algorithm 6a and section 6.3.
absl::StatusOr<Node> VerifyDigest(const Hasher& hasher, absl::Span<const TreeSignature> signature,
                                  Node digest) {
  Node bottom_leaf;
  for (size_t level = signature.size(); level-- > 0;) {
    const TreeSignature& part = signature[level];
    if (!OtsRulesFor(part.tree.params.leaf).Admits(part.tree, part.leaf, digest, part.values)) {
      return NotThisMessage();
    }
    const Node leaf = hasher.ImpliedLeaf(part.tree, part.leaf, digest, part.values);
    if (level + 1 == signature.size()) bottom_leaf = leaf;
    const Node root = Climb(part.tree, part.leaf, leaf, part.path);
    if ((level == 0 || part.root.has_value()) && part.root != root) {
      return NotThisMessage();
    }
    if (level > 0) {
      const TreeSignature& parent = signature[level - 1];
      digest = TreeRulesFor(part.tree.params)
                   .LinkDigest(parent.tree, parent.leaf, parent.randomizer, part.tree, root);
    }
  }
  return bottom_leaf;
}

}  // namespace keygrove
