#include "schemes/stateless.h"

#include <utility>

#include "base/status_macros.h"
#include "schemes/slhdsa/rules.h"
#include "schemes/slhdsa/sets.h"
#include "schemes/table.h"
#include "schemes/verifying.h"

namespace keygrove {
namespace {

void LocateForVerifier(const PublicKey& key, const MessageDigest& message, Signature& signature) {
  LocateParts(*FindSlhDsaSet(key.top), {key.top, {}, key.public_seed}, message, signature);
}

}  // namespace

bool IsStateless(const PublicKey& key) { return RowOf(key.top.leaf.scheme).is_stateless; }

Signature DraftStateless(const PrivateKey& key, const MessageDigest& message) {
  const TreeParams& top = key.params.top();
  Signature draft;
  LocateParts(key.params, TreeRulesFor(top).TreeFromSeeds(top, key.seeds), message, draft);
  return draft;
}

// FIPS 205, algorithm 19, steps 14 to 18.
absl::StatusOr<Bytes> CompleteStateless(const Hasher& signer, const Hasher& checker,
                                        const PublicKey& key, const MessageDigest& message,
                                        Signature draft) {
  std::vector<Node> roots;
  for (TreeSignature& part : absl::MakeSpan(draft).subspan(key.levels)) {
    // One hash, which lanes cannot share.
    part.values = PlainHasher().SignDigest(part.tree, part.leaf, {});
    roots.push_back(*part.root);
  }
  Node digest = ForsPublicKey(draft.back().tree, roots);
  for (size_t level = key.levels; level-- > 0; digest = *draft[level].root) {
    draft[level].values = signer.SignDigest(draft[level].tree, draft[level].leaf, digest);
  }

  const WireRules& wire = WireFor(key.top);
  Bytes bytes = wire.EncodeSignature(draft);
  KG_ASSIGN_OR_RETURN(Signature parsed, wire.ParseSignature(key, bytes));
  const bool same_randomizer = parsed.front().randomizer == message.randomizer;
  LocateForVerifier(key, message, parsed);
  if (same_randomizer && VerifyStateless(checker, key, {&parsed}).front().ok()) return bytes;
  return absl::DataLossError("it does not verify");
}

absl::StatusOr<Signature> ReadStateless(const PublicKey& key, ByteView signature,
                                        const MessageSource& framed) {
  KG_ASSIGN_OR_RETURN(Signature parts, WireFor(key.top).ParseSignature(key, signature));
  KG_ASSIGN_OR_RETURN(
      const MessageDigest message,
      DigestToVerify(*FindSlhDsaSet(key.top), key, parts.front().randomizer, framed));
  LocateForVerifier(key, message, parts);
  return parts;
}

// Algorithms 13 and 17.
std::vector<absl::Status> VerifyStateless(const Hasher& hasher, const PublicKey& key,
                                          absl::Span<const Signature* const> signatures) {
  std::vector<SignedPart> claims;
  for (const Signature* signature : signatures) {
    for (size_t place = key.levels; place < signature->size(); ++place) {
      claims.push_back({&(*signature)[place], {}});
    }
  }
  const std::vector<Node> fors_roots = hasher.ImpliedRoots(claims);
  std::vector<Node> digests;
  for (const Signature* signature : signatures) {
    const size_t trees = signature->size() - key.levels;
    digests.push_back(ForsPublicKey(
        signature->back().tree, absl::MakeSpan(fors_roots).subspan(digests.size() * trees, trees)));
  }
  claims.resize(signatures.size());
  for (size_t level = key.levels; level-- > 0; digests = hasher.ImpliedRoots(claims)) {
    for (size_t i = 0; i < claims.size(); ++i) claims[i] = {&(*signatures[i])[level], digests[i]};
  }
  std::vector<absl::Status> verdicts(digests.size());
  std::ranges::transform(digests, verdicts.begin(), [&](const Node& root) {
    return root == key.root ? absl::OkStatus() : NotThisMessage();
  });
  return verdicts;
}

}  // namespace keygrove
