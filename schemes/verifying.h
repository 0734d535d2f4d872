// Verifies the signatures of all four schemes.
#pragma once

#include <functional>

#include "absl/status/statusor.h"
#include "schemes/hasher.h"
#include "schemes/wire.h"

namespace keygrove {

// Passes a message to `take`, piece by piece. It is called once.
using MessageSource = std::function<absl::Status(const std::function<void(ByteView)>& take)>;

// `message` must outlive the source.
MessageSource MessageIn(ByteView message);

absl::StatusOr<Node> HashMessage(const LeafParams& params, ByteView prefix,
                                 const MessageSource& message);

// Returns the signature's index. DataLoss, with the cause, means that it is invalid; any other
// error is the message's, or says that the key is of no known kind.
absl::StatusOr<SignatureIndex> Verify(const Hasher& hasher, const PublicKey& key,
                                      ByteView signature, const MessageSource& message);

// The part of that after parsing and hashing. Returns the bottom tree's leaf.
absl::StatusOr<Node> VerifyDigest(const Hasher& hasher, absl::Span<const TreeSignature> signature,
                                  Node digest);

}  // namespace keygrove
