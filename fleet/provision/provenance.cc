#include "fleet/provision/provenance.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/cause.h"
#include "base/crypto/sha256.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "fleet/manifest/voucher.h"
#include "fleet/provision/attempt.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUnvouchedCommit =
    "nothing shows that this issuer, or a worker that it trusts, made these keys for this manifest";

// Whether it has the part's devices, each with the parameters and the recipient that were planned.
bool Answers(const CommittedKeys& commit, const v1::FleetPart& part) {
  std::multiset<std::string> planned;
  std::multiset<std::string> made;
  for (const v1::FleetDevice& device : part.devices()) {
    planned.insert(EntryFor(part, device).ToLine());
  }
  for (ManifestEntry entry : commit.entries) {
    entry.public_key.clear();
    entry.key_sha256.clear();
    made.insert(entry.ToLine());
  }
  return made == planned;
}

Digest128 DigestOfLine(const ManifestEntry& entry) {
  return ShortDigest(absl::StripSuffix(entry.ToLine(), "\n"));
}

absl::Status UnsignedLinesError(const fs::path& folder, const ManifestState& manifest) {
  uint64_t first = UINT64_MAX;
  for (const auto& [line, number] : manifest.unsigned_lines) first = std::min(first, number);
  return absl::FailedPreconditionError(absl::StrCat(
      Shown(folder / kManifestFile), " line ", first,
      ": this issuer has not signed it, and nothing shows that it wrote it (",
      manifest.unsigned_lines.size(),
      " in all). Someone may have added it. It may also be from a run with another issuer or none, "
      "or from a killed run of an earlier release"));
}

}  // namespace

absl::StatusOr<Provenance> Provenance::Establish(const fs::path& folder, FleetTrust trust,
                                                 const Ledger& ledger, ManifestState& manifest) {
  Provenance self(std::move(trust));
  if (!self.issuer().has_value()) return self;
  KG_ASSIGN_OR_RETURN(const std::vector<fs::path> commits, ListCommits(folder / kWorkFolder));
  fs::path stranger;
  bool is_from_worker = false;
  for (const fs::path& path : commits) {
    KG_ASSIGN_OR_RETURN(const CommittedKeys commit, CommittedKeys::Read(path));
    KG_ASSIGN_OR_RETURN(const bool is_vouched,
                        self.IsVouchedFor(commit, manifest.signed_statement));
    if (is_vouched) {
      for (const ManifestEntry& entry : commit.entries) {
        if (!manifest.unsigned_lines.empty()) manifest.unsigned_lines.erase(DigestOfLine(entry));
      }
      continue;
    }
    KG_ASSIGN_OR_RETURN(const std::vector<ManifestEntry> fresh, commit.FreshEntries(ledger));
    if (fresh.empty()) continue;
    self.adopted_.insert(commit.sha256);
    stranger = path;
    KG_ASSIGN_OR_RETURN(is_from_worker, Exists(commit.plan_path()));
  }
  if (manifest.unsigned_lines.empty() && self.adopted_.empty()) return self;

  // A digest, unlike a switch, cannot stay in a script and adopt what is planted later.
  std::string digest = manifest.digest.Seal().sha256;
  if (!self.adopted_.empty()) {
    digest = Sha256Hex(AsBytes(absl::StrCat(digest, absl::StrJoin(self.adopted_, ""))));
  }
  if (absl::EqualsIgnoreCase(self.trust_.adopt, digest)) return self;
  absl::Status planted = absl::FailedPreconditionError(absl::StrCat(
      kUnvouchedCommit,
      ". Someone may have put them there. Remove that folder, and their devices get other keys"));
  if (is_from_worker && self.trust_.lacks_workers()) {
    planted = WithCause(planted, Cause::kNeedsWorkerTrust);
  }
  return WithCause(manifest.unsigned_lines.empty() ? AboutFile(stranger, planted)
                                                   : UnsignedLinesError(folder, manifest),
                   Cause::kNotVouchedFor, digest);
}

absl::Status Provenance::Check(const CommittedKeys& commit, const std::string& seal) const {
  if (!issuer().has_value() || adopted_.contains(commit.sha256)) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const bool is_vouched, IsVouchedFor(commit, seal));
  if (is_vouched) return absl::OkStatus();
  return AboutFile(commit.path, absl::FailedPreconditionError(kUnvouchedCommit));
}

absl::StatusOr<bool> Provenance::IsVouchedFor(const CommittedKeys& commit,
                                              const std::string& seal) const {
  using enum Voucher::Claim;
  const std::vector<PublicHalf> own = {issuer()->public_half()};
  const std::string job = JobName(commit.path.parent_path());
  const fs::path entries = commit.path / kEntriesFile;
  KG_ASSIGN_OR_RETURN(const bool is_planned, Exists(commit.plan_path()));
  if (!is_planned) return Voucher{kMadeByIssuer, job, seal, commit.sha256}.IsBeside(entries, own);

  KG_ASSIGN_OR_RETURN(const PlannedPart plan, PlannedPart::Read(commit.plan_path()));
  const Voucher for_plan = {kPlanned, job, seal, plan.sha256};
  KG_ASSIGN_OR_RETURN(const bool is_own_plan, for_plan.IsBeside(commit.plan_path(), own));
  if (!is_own_plan || !Answers(commit, plan.part)) return false;
  if (trust_.takes_any_worker) return true;
  std::vector<PublicHalf> workers = trust_.workers;
  workers.push_back(own.front());
  return Voucher{kMadeByWorker, job, "", commit.sha256}.IsBeside(entries, workers);
}

}  // namespace keygrove
