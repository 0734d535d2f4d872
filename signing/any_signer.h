// What signs, whether its key is in a file here or on a server.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "schemes/state/key_state.h"
#include "signing/purpose.h"

namespace keygrove {

struct SignedMessage {
  SignatureIndex index;  // For SLH-DSA: how many the key has counted before it.
  // The RFC's raw bytes. LMS comes as HSS with one level, unless its purpose wants it bare.
  Bytes signature;
  IndexRange range = {};  // Of the key or the sector that has signed.

  SignatureIndex remaining() const { return range.end - index - 1; }
};

struct Stock {
  SignatureIndex next_index;
  SignatureIndex remaining;
};

class AnySigner {
 public:
  virtual ~AnySigner() = default;

  virtual const ParameterSet& params() const = 0;
  virtual const PublicKey& public_key() const = 0;
  virtual const std::string& profile() const = 0;
  // False for the sets of FIPS 205. Their stores are never written, and they have no mark.
  bool counts_signatures() const { return CountsSignatures(params()); }

  virtual absl::StatusOr<Stock> TakeStock() = 0;

  // Why SignAll would refuse these options, or so many messages.
  virtual absl::Status CheckOptions(const SigningOptions& options) const = 0;
  virtual absl::Status CheckHasRoom(size_t messages) = 0;

  // The signature has been verified and its index is durably spent. OutOfRange if none is left.
  absl::StatusOr<SignedMessage> Sign(const MessageSource& message,
                                     const SigningOptions& options = {},
                                     const Purpose& purpose = {}) {
    KG_ASSIGN_OR_RETURN(auto results, SignAll({&message, 1}, options, purpose));
    return std::move(results.front());
  }

  // Gives all or none. A local SLH-DSA key computes them side by side.
  absl::StatusOr<std::vector<SignedMessage>> SignAll(absl::Span<const MessageSource> messages,
                                                     const SigningOptions& options = {},
                                                     const Purpose& purpose = {}) {
    return SignMessages(messages, options, purpose);
  }

  // Whether the bytes seem to be one of this key's signatures, of whatever message. That guards
  // against a mistake, and not against a forger.
  virtual absl::StatusOr<bool> SeemsToHaveSigned(ByteView signature) = 0;

  // Spends the next `count` indexes now, up to kMaxReservation or the key's end, so that as many
  // calls of Sign need no store. Those that this signer does not use are skipped for good. An MSS
  // or GMSS key reserves nothing, so that its store never keeps a secret that has signed. Nor does
  // a held key, whose server decides that.
  virtual absl::Status Reserve(uint64_t count) = 0;

  // Does now what the destructor would do.
  virtual absl::Status Flush() = 0;

  // From now on this signer signs and writes nothing, so a forked child can destroy its copy.
  virtual void Abandon() = 0;

 private:
  virtual absl::StatusOr<std::vector<SignedMessage>> SignMessages(
      absl::Span<const MessageSource> messages, const SigningOptions& options,
      const Purpose& purpose) = 0;
};

}  // namespace keygrove
