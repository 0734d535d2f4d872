// The issuers whose signatures a reader of sealed files, fleets and reports accepts.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

// In an identity's folder: the public key of its server's issuer.
inline constexpr std::string_view kServerIssuerFile = "issuer.pub";

// One that is made by default trusts no one.
class Trust {
 public:
  static Trust Anyone();
  // The user has named these, so anything that they have not signed is a failed check.
  static Trust Named(std::vector<PublicHalf> issuers);
  // Those in `files`, or else in the files that KEYGROVE_TRUST lists, or else the Known ones with
  // the issuer of an identity's folder, which is by default KEYGROVE_IDENTITY.
  static absl::StatusOr<Trust> Chosen(std::vector<std::string> files,
                                      std::optional<std::string> identity);
  // The user has named none. These are the account's own, and the one in `server_issuer` if that
  // file exists.
  static absl::StatusOr<Trust> Known(const std::optional<std::filesystem::path>& server_issuer);

  bool takes_anyone() const { return takes_anyone_; }
  const std::vector<PublicHalf>& issuers() const { return issuers_; }

  // Whether the issuer with this fingerprint counts; it is empty if no one has signed. The caller
  // checks the signature itself. The error is DataLoss for named issuers, and otherwise
  // FailedPrecondition with Cause::kNeedsTrust.
  absl::Status Accepts(std::string_view fingerprint) const;

  // The same kind of error, for another reason.
  absl::Status Refusal(std::string_view reason) const;

 private:
  bool takes_anyone_ = false;
  bool is_named_ = false;
  std::vector<PublicHalf> issuers_;
};

// A file of one key in any form that PublicHalf reads, or of several in PEM.
absl::StatusOr<std::vector<PublicHalf>> ParseIssuers(ByteView file);
absl::StatusOr<std::vector<PublicHalf>> ReadIssuers(const std::filesystem::path& path);

// From now on Trust::Known has it.
absl::Status RememberOwnIssuer(const PublicHalf& issuer);

}  // namespace keygrove
