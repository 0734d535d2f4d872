// Signs and verifies with a stateless key, but for the trees that a signature needs: the engine
// computes those.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "schemes/hasher.h"
#include "schemes/key.h"
#include "schemes/slhdsa/message.h"

namespace keygrove {

bool IsStateless(const PublicKey& key);

// The parts of the signature of `message`, each with its tree and its leaf.
Signature DraftStateless(const PrivateKey& key, const MessageDigest& message);

// Takes a draft whose parts have their paths and roots, and adds the one-time signatures. Returns
// the bytes once `checker` has verified them, and otherwise DataLoss.
absl::StatusOr<Bytes> CompleteStateless(const Hasher& signer, const Hasher& checker,
                                        const PublicKey& key, const MessageDigest& message,
                                        Signature draft);

// Parses a signature, and finds its leaves from the message. DataLoss if its length is wrong.
absl::StatusOr<Signature> ReadStateless(const PublicKey& key, ByteView signature,
                                        const MessageSource& framed);

// Verifies what ReadStateless gave, all side by side. DataLoss marks an invalid one.
std::vector<absl::Status> VerifyStateless(const Hasher& hasher, const PublicKey& key,
                                          absl::Span<const Signature* const> signatures);

}  // namespace keygrove
