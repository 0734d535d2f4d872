// Every certificate that was ever seen revoked, so that losing crl.pem, or going back to an older
// one, lets no caller in again. docs/reference/formats.md describes the file.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "rpc/pem.h"

namespace keygrove {

class RevokedSet {
 public:
  // A missing file is an empty set.
  static absl::StatusOr<RevokedSet> Read(const std::filesystem::path& path);
  absl::Status Write(const std::filesystem::path& path) const;

  void Add(const RevokedSet& other);
  // A hold (RFC 5280, section 5.3.1) is meant to be lifted, so `lists` replace all earlier holds.
  void Add(absl::Span<const RevocationList> lists);
  // Every certificate with this caller's name whose validity starts no later than `until`. That
  // reaches the certificates whose serial numbers no one has noted.
  void AddName(const std::string& name, absl::Time until);

  // By its issuer and serial number, or by its lineage, whichever authority has revoked that.
  bool Contains(const X509* certificate) const;
  // The infinite past if the name was never revoked.
  absl::Time NameRevokedUntil(std::string_view name) const;
  // Those that are revoked for good, in hex.
  std::vector<std::string> SerialsOf(const X509_NAME* issuer) const;
  bool empty() const { return lines_.empty() && names_.empty(); }
  bool operator==(const RevokedSet&) const = default;

  // Its entries, as the file has them. AddLine is false for any other text.
  std::set<std::string> Lines() const;
  bool AddLine(std::string_view line);

 private:
  std::set<std::string> lines_;
  std::map<std::string, int64_t, std::less<>> names_;  // With seconds since 1970.
};

}  // namespace keygrove
