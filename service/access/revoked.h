// Every certificate that was ever seen revoked, so that losing crl.pem, or going back to an older
// one, lets no caller in again. docs/operating.md describes the file.
#pragma once

#include <filesystem>
#include <set>
#include <string>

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

  bool Contains(const X509* certificate) const;
  bool empty() const { return lines_.empty(); }
  bool operator==(const RevokedSet&) const = default;

 private:
  std::set<std::string> lines_;
};

}  // namespace keygrove
