// Signs with a key in memory. Whoever calls this must make the new index durable before the
// signature leaves the process; signing/ does.
#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "schemes/key.h"
#include "schemes/verifying.h"

namespace keygrove {

// Every trial hashes the whole message, which is therefore held in memory.
inline constexpr size_t kMaxTrialMessageSize = size_t{16} << 20;

absl::Status TooLongForTrials();

// Internal.
absl::Status Faulty(std::string_view what);

// OutOfRange.
absl::Status NoSignaturesLeft(const IndexRange& range);
absl::Status TooFewSignaturesLeft(const SignatureIndex& left, size_t wanted);

// InvalidArgument. `what` is what only a key that counts its signatures has.
absl::Status NoTrials();
absl::Status HasNoState(const ParameterSet& params, std::string_view what);

// Repairs the state of a key that has rows, and may move it past indexes that cannot sign.
using Mender = std::function<absl::Status()>;

// Makes the signature with the key's next index, verifies it, and moves the key on. With several
// `trials`, an XMSS or XMSS^MT key picks the randomizer that leaves the verifier least work, and
// a WOTS-BR key the counter. `run_loop` can spread the search for a counter over threads.
//
// After an Internal error the key must be read again. Any other error leaves it as it was, or
// as `mend` has left it.
absl::StatusOr<Bytes> Sign(const Hasher& hasher, PrivateKey& key, const MessageSource& message,
                           uint32_t trials = 1, const LoopRunner& run_loop = {},
                           const Mender& mend = {});

// Moves the key on by one index without signing. Errors are as for Sign.
absl::Status Skip(const Hasher& hasher, PrivateKey& key);

// Makes and verifies the signatures by which each tree in use, from `level` down, signs the next.
// One that fails is left as zeros.
absl::Status LinkTrees(const Hasher& hasher, PrivateKey& key, size_t level);

// The levels' parts of the next signature, complete but for the bottom one's values.
Signature DraftSignature(const PrivateKey& key);

}  // namespace keygrove
