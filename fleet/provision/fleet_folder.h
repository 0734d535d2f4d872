// The folder that `provision` fills, while one run holds it.
//
// A key becomes its device's when its line is durable in the manifest. The manifest is sealed next,
// and only then does the key's file reach its place, by a rename, and its commit go. So a key can
// neither be lost nor appear twice, and a line past the seal always has its commit to vouch for it.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "base/files/folder.h"
#include "base/files/line_file.h"
#include "fleet/manifest/recipients.h"
#include "fleet/provision/attempt.h"
#include "fleet/provision/provenance.h"

namespace keygrove {

class FleetFolder {
 public:
  // Creates and locks it, and refuses a copy. Closes any earlier job, whose workers can then commit
  // no more, takes in what they had committed, and seals the manifest.
  static absl::StatusOr<std::unique_ptr<FleetFolder>> Open(const std::filesystem::path& path,
                                                           FleetTrust trust,
                                                           const std::set<std::string>& watched);

  const Ledger& ledger() const { return ledger_; }

  // The devices whose replacements it has taken in.
  const std::set<std::string>& replaced() const { return replaced_; }

  // Keeps the public keys of these recipients, in DER, for a rework that has no list.
  absl::Status KeepRecipients(absl::Span<const std::string> recipients);

  // Lets another thread read the ledger while Take runs.
  std::unique_lock<std::mutex> HoldLedger() const { return std::unique_lock(ledger_mutex_); }

  // A new folder for attempts.
  absl::StatusOr<std::filesystem::path> StartJob() const;

  // Leaves a part for workers.
  absl::Status Plan(const std::filesystem::path& job, uint64_t number,
                    const v1::FleetPart& part) const;

  // Commits this run's own attempt, and takes its keys in.
  absl::Status Take(Attempt& attempt, const std::filesystem::path& job, uint64_t number);

  absl::Status CloseJobs();

  // Notes how long the manifest now is, and indexes it, so that `take` need not read all of it.
  absl::Status FinishRun();

 private:
  FleetFolder(Folder folder, Ledger ledger, ManifestState state, Provenance provenance,
              LineAppender manifest);

  absl::Status Absorb(const std::vector<std::filesystem::path>& commits);
  absl::Status Enter(const CommittedKeys& commit);
  absl::Status Seal();
  absl::Status NoteManifest();
  absl::Status Shelve(const CommittedKeys& commit, std::set<std::filesystem::path>& shelves) const;

  Folder folder_;
  mutable std::mutex ledger_mutex_;
  Ledger ledger_;
  ManifestState state_;
  Provenance provenance_;
  LineAppender manifest_;
  std::optional<RecipientsWriter> recipients_;
  std::set<std::string> replaced_;
  bool has_owner_ = false;
};

}  // namespace keygrove
