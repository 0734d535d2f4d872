// Verifies the signatures of every scheme.
#pragma once

#include "absl/status/statusor.h"
#include "schemes/core/message.h"
#include "schemes/hasher.h"
#include "schemes/wire.h"

namespace keygrove {

// What the part's leaf hashes before a message. `root` is the public key's.
Bytes PrefixOf(const Node& root, const TreeSignature& part);

absl::StatusOr<Node> HashMessage(const LeafParams& params, ByteView prefix,
                                 const MessageSource& message);

inline absl::Status NotThisMessage() {
  return absl::DataLossError("it is not this key's signature of this message");
}

// InvalidArgument, with the cause, unless the key's scheme takes these options.
absl::Status CheckOptionsFit(const PublicKey& key, const MessageOptions& options);

// Returns the signature's index, which is zero for a stateless key. DataLoss, with the cause, means
// that it is invalid; any other error is the message's or the options', or says that the key is of
// no known kind.
absl::StatusOr<SignatureIndex> Verify(const Hasher& hasher, const PublicKey& key,
                                      ByteView signature, const MessageSource& message,
                                      const MessageOptions& options = {});

// A stateful key's signature, with the digest of the message that it claims to sign.
struct DigestClaim {
  absl::Span<const TreeSignature> signature;
  Node digest;
};

// The result refers to `signature`.
absl::StatusOr<DigestClaim> ClaimOf(const PublicKey& key, const Signature& signature,
                                    const MessageSource& message);

// The rest of Verify, for many claims side by side. Each valid one gives its bottom tree's leaf.
std::vector<absl::StatusOr<Node>> VerifyClaims(const Hasher& hasher,
                                               absl::Span<const DigestClaim> claims);

inline absl::StatusOr<Node> VerifyDigest(const Hasher& hasher,
                                         absl::Span<const TreeSignature> signature,
                                         const Node& digest) {
  return std::move(VerifyClaims(hasher, {{signature, digest}}).front());
}

}  // namespace keygrove
