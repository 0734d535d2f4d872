// Verifies signatures against a public key in any form. docs/reference/cpp.md is its manual.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "schemes/verifying.h"

namespace keygrove {

// Streams a file, or standard input for "-". It is opened when the source is called.
MessageSource MessageInFile(std::filesystem::path path);

// The path of such a source, and null for any other.
const std::filesystem::path* FileOf(const MessageSource& message);

// As DecodePublicKeyFile, but it also takes the public key from another tool's private key.
absl::StatusOr<std::vector<PublicKey>> PublicKeysIn(ByteView file, std::string_view scheme,
                                                    std::string_view params);

struct SignedSource {
  Bytes signature;
  MessageSource message;
};

// Thread-safe.
class Verifier {
 public:
  explicit Verifier(PublicKey key) : readings_{std::move(key)} {}

  // `scheme` is "lms", "hss", "xmss", "xmssmt", "slh-dsa", or empty for whichever fits. `params`
  // names the key's set, which a raw SLH-DSA key does not tell.
  static absl::StatusOr<Verifier> Open(const std::filesystem::path& public_key,
                                       std::string_view scheme = "", std::string_view params = "");

  // The first, if the bytes could be XMSS or XMSS^MT.
  const PublicKey& key() const { return readings_.front(); }

  // Its signatures then have no index.
  bool is_stateless() const;

  // Why Verify would refuse these options.
  absl::Status CheckOptions(const MessageOptions& options) const;

  // Returns the signature's index. DataLoss, with the cause, means that it is invalid. A single LMS
  // tree's signature may be bare, unless the scheme was given as "hss".
  absl::StatusOr<SignatureIndex> Verify(ByteView signature, const MessageSource& message,
                                        const MessageOptions& options = {}) const;

  // The same for each. The signatures share the lanes, which makes many faster than one.
  std::vector<absl::StatusOr<SignatureIndex>> VerifyAll(absl::Span<const SignedSource> all,
                                                        const MessageOptions& options = {}) const;

  // For the result of DecodePublicKeyFile.
  Verifier(std::vector<PublicKey> readings, bool takes_bare)
      : readings_(std::move(readings)), takes_bare_(takes_bare) {}

 private:
  struct Parsed {
    const PublicKey* key;
    Signature parts;
  };

  // These two are for a stateful key.
  absl::StatusOr<Parsed> Parse(ByteView signature) const;
  std::vector<absl::StatusOr<SignatureIndex>> VerifyStateful(absl::Span<const SignedSource> all,
                                                             const MessageOptions& options) const;

  std::vector<PublicKey> readings_;
  bool takes_bare_ = true;
};

}  // namespace keygrove
