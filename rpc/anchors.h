// What a caller trusts a server by: the authorities in ca.crt and the issuers in issuer.pub. Each
// caller's certificate notes those that were handed over with it, so that a rotation can tell who
// has not heard of it yet.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "rpc/pem.h"

namespace keygrove {

using Fingerprints = std::set<std::string>;

// Certificates or public keys, each once and in the order of their file.
class AnchorList {
 public:
  AnchorList() = default;
  explicit AnchorList(absl::Span<const Certificate> certificates);
  explicit AnchorList(absl::Span<const PublicHalf> keys);

  static absl::StatusOr<AnchorList> OfAuthorities(const std::filesystem::path& path);
  static absl::StatusOr<AnchorList> OfIssuers(const std::filesystem::path& path);

  void Add(const AnchorList& more);
  void Remove(const Fingerprints& gone);

  // Each is the SHA-256 of the DER, in hex.
  Fingerprints fingerprints() const;
  std::string Pem() const;
  // In place of any file of that name.
  absl::Status Write(const std::filesystem::path& path) const;

 private:
  struct Anchor {
    std::string fingerprint;
    std::string pem;
  };

  void Add(const Anchor& anchor);

  std::vector<Anchor> anchors_;
};

struct Anchors {
  // Of a configuration or an identity, which have the same two files.
  static absl::StatusOr<Anchors> Read(const std::filesystem::path& folder);

  Fingerprints fingerprints() const;

  AnchorList authorities;
  AnchorList issuers;
};

absl::Status NoteAnchors(X509* draft, const Fingerprints& anchors);
// None for a certificate from elsewhere, or from a release that noted none.
Fingerprints AnchorsNotedIn(const X509* certificate);

// What the issuers sign in a RenewResponse.
inline constexpr std::string_view kAnchorsContext = "keygrove trust 1";
inline constexpr size_t kAnchorsNonceSize = 32;
Bytes StatementOfAnchors(std::string_view nonce, std::string_view authorities,
                         std::string_view issuers);

}  // namespace keygrove
