// The folder that `provision` fills, while one run holds it.
//
// A key becomes its device's when its line is durable in the manifest. Its file reaches its place
// after that, by a rename, so it can neither be lost nor appear twice.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "base/line_file.h"
#include "client/fleet/ledger.h"

namespace keygrove {

inline constexpr char kWorkFolder[] = ".work";

// Reads the manifest, if there is one, and checks it against its seal. Changes nothing. Returns the
// size of its whole lines.
absl::StatusOr<uint64_t> ReadLedger(const std::filesystem::path& folder,
                                    const std::optional<KeyPair>& issuer, Ledger& ledger);

class FleetFolder {
 public:
  // Creates and locks it. Closes any earlier job, whose workers can then commit no more, and takes
  // in what they had committed.
  static absl::StatusOr<std::unique_ptr<FleetFolder>> Open(const std::filesystem::path& path,
                                                           std::optional<KeyPair> issuer,
                                                           const std::set<std::string>& watched);

  const Ledger& ledger() const { return ledger_; }

  // A new folder for attempts.
  absl::StatusOr<std::filesystem::path> StartJob() const;

  // Enters a committed attempt's keys, moves them into place, and removes its folder.
  absl::Status Absorb(const std::filesystem::path& committed);

  absl::Status CloseJobs();
  absl::Status Seal() const;

 private:
  FleetFolder(Folder folder, std::optional<KeyPair> issuer, const std::set<std::string>& watched);

  absl::Status Enter(const std::filesystem::path& committed,
                     const std::vector<ManifestEntry>& entries);
  absl::Status CloseJob(std::filesystem::path job);

  Folder folder_;
  std::optional<KeyPair> issuer_;
  Ledger ledger_;
  std::optional<LineAppender> manifest_;
};

}  // namespace keygrove
