// The files of an unfinished job, in a fleet's .work folder: its planned parts, and its commits.
//
// A commit is the folder of an attempt that has counted. It has key files, and their lines for the
// manifest.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "fleet/manifest/ledger.h"
#include "keygrove/v1/fleet.pb.h"

namespace keygrove {

inline constexpr char kEntriesFile[] = "entries.jsonl";

// The lowest that has all of its fields, so that older workers can make the parts they understand.
inline uint32_t VersionOf(const v1::FleetPart& part) {
  const auto has_columns = [](const v1::FleetDevice& device) { return !device.columns().empty(); };
  if (std::ranges::any_of(part.devices(), has_columns)) return 4;
  if (part.verifies_fully()) return 3;
  return part.profile().empty() ? 1 : 2;
}

std::filesystem::path PlanPath(const std::filesystem::path& job, uint64_t number);
std::filesystem::path CommittedPath(const std::filesystem::path& job, uint64_t number);

// The name under which it was started, also once it is closed.
std::string JobName(const std::filesystem::path& job);

// Workers commit by a job's path, so this shuts them out by renaming every job.
absl::Status ShutJobs(const std::filesystem::path& work);

// Of all jobs. None if there is no such folder.
absl::StatusOr<std::vector<std::filesystem::path>> ListCommits(const std::filesystem::path& work);

// Each of these files is read once, so that its digest is of the very bytes that are then used.
struct PlannedPart {
  static absl::StatusOr<PlannedPart> Read(const std::filesystem::path& path);

  v1::FleetPart part;
  std::string sha256;
};

struct CommittedKeys {
  // It has no entries if its removal was cut short.
  static absl::StatusOr<CommittedKeys> Read(const std::filesystem::path& path);

  // Where the part is that it answers, if workers made it.
  std::filesystem::path plan_path() const;

  // Leaves out what the manifest has already, as after a crash. Also leaves out a key whose file is
  // gone or damaged: it was never entered, so its device simply gets another.
  absl::StatusOr<std::vector<ManifestEntry>> FreshEntries(const Ledger& ledger) const;

  std::filesystem::path path;
  std::vector<ManifestEntry> entries;
  std::string sha256;  // Of the entries' file.
};

}  // namespace keygrove
