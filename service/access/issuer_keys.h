// The server's issuer, with those before and after it, and the secrets that are derived from one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "rpc/anchors.h"
#include "service/layout.h"

namespace keygrove {

struct IssuerKeys {
  KeyPair signing;
  std::optional<KeyPair> next;
  std::vector<KeyPair> earlier;
  AnchorList announced;  // Those in issuer.pub, and the signing one.
  // Why one of the others is missing. The signing one can work without them.
  absl::Status fault;

  // The newest first.
  std::vector<KeyPair> All() const;
};

// Keeps the passphrase, and pays for it only once for each file's content. Not thread-safe.
class IssuerReader {
 public:
  explicit IssuerReader(SecretBytes passphrase) : passphrase_(std::move(passphrase)) {}

  absl::StatusOr<IssuerKeys> Read(const ConfigFolder& config);

 private:
  absl::StatusOr<KeyPair> ReadOne(const std::filesystem::path& path);
  absl::Status ReadOthers(const ConfigFolder& config, IssuerKeys& keys);

  SecretBytes passphrase_;
  std::map<std::string, absl::StatusOr<KeyPair>> by_digest_;
};

// 32 bytes, by HKDF-SHA256 of the private key as FIPS 204 encodes it, which no change of PKCS#8 or
// of its passphrase affects.
absl::StatusOr<SecretBytes> DeriveFromIssuer(const KeyPair& issuer, std::string_view purpose);

}  // namespace keygrove
