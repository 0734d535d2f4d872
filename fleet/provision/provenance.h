// Decides which lines the issuer may sign: those that it wrote or planned, as their vouchers show,
// and those that the operator adopts. docs/reference/fleets.md gives the rules.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "fleet/manifest/manifest_state.h"
#include "fleet/provision/job.h"

namespace keygrove {

struct FleetTrust {
  // Whether an issuer has no one to make the parts that it would plan.
  bool lacks_workers() const { return issuer.has_value() && workers.empty() && !takes_any_worker; }

  std::optional<KeyPair> issuer;  // Without one nothing is signed, so nothing needs a voucher.
  // The keys for a planned part count only if one of these, or the issuer, has signed for them.
  std::vector<PublicHalf> workers;
  bool takes_any_worker = false;  // Then they count whoever made them.
  // The digest of lines without a voucher that are to be signed even so, as a refusal gave it.
  std::string adopt;
};

class Provenance {
 public:
  // Accounts for each unsigned line of the manifest, and for each commit that has lines to add.
  // FailedPrecondition if it cannot. Changes nothing in the folder.
  static absl::StatusOr<Provenance> Establish(const std::filesystem::path& folder, FleetTrust trust,
                                              const Ledger& ledger, ManifestState& manifest);

  const std::optional<KeyPair>& issuer() const { return trust_.issuer; }

  // FailedPrecondition unless the commit's lines may follow a seal with this statement.
  absl::Status Check(const CommittedKeys& commit, const std::string& seal) const;

 private:
  explicit Provenance(FleetTrust trust) : trust_(std::move(trust)) {}

  absl::StatusOr<bool> IsVouchedFor(const CommittedKeys& commit, const std::string& seal) const;

  FleetTrust trust_;
  std::set<std::string> adopted_;  // The digests of commits.
};

}  // namespace keygrove
