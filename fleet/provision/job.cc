#include "fleet/provision/job.h"

#include <algorithm>
#include <cstdio>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/crypto/sha256.h"
#include "base/files/folder.h"
#include "base/format_version.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "keys/sealing/sealed_file.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPlanPrefix = "part-";
constexpr std::string_view kCommittedPrefix = "done-";
constexpr std::string_view kClosedPrefix = "closed-";
constexpr size_t kLargestPlan = size_t{4} << 20;
constexpr size_t kLargestEntries = size_t{256} << 20;

// Of the folders in it whose names start so.
absl::StatusOr<std::vector<fs::path>> FoldersIn(const fs::path& path, std::string_view prefix) {
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List());
  std::vector<fs::path> folders;
  for (const std::string& name : names) {
    if (!name.starts_with(prefix)) continue;
    std::error_code error;
    const fs::file_status status = fs::symlink_status(path / name, error);
    if (error) return FileError("examine", path / name, error.value());
    if (fs::is_directory(status)) folders.push_back(path / name);
  }
  return folders;
}

absl::StatusOr<std::vector<fs::path>> JobsIn(const fs::path& work) {
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(work));
  if (!exists) return std::vector<fs::path>();
  return FoldersIn(work, "");
}

}  // namespace

fs::path PlanPath(const fs::path& job, uint64_t number) {
  return job / absl::StrCat(kPlanPrefix, number);
}

fs::path CommittedPath(const fs::path& job, uint64_t number) {
  return job / absl::StrCat(kCommittedPrefix, number);
}

std::string JobName(const fs::path& job) {
  return std::string(absl::StripPrefix(job.filename().native(), kClosedPrefix));
}

absl::Status ShutJobs(const fs::path& work) {
  KG_ASSIGN_OR_RETURN(const std::vector<fs::path> jobs, JobsIn(work));
  for (const fs::path& job : jobs) {
    const fs::path closed = work / absl::StrCat(kClosedPrefix, JobName(job));
    if (closed != job && rename(job.c_str(), closed.c_str()) != 0) return FileError("close", job);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<fs::path>> ListCommits(const fs::path& work) {
  KG_ASSIGN_OR_RETURN(const std::vector<fs::path> jobs, JobsIn(work));
  std::vector<fs::path> commits;
  for (const fs::path& job : jobs) {
    KG_ASSIGN_OR_RETURN(const std::vector<fs::path> found, FoldersIn(job, kCommittedPrefix));
    commits.insert(commits.end(), found.begin(), found.end());
  }
  return commits;
}

absl::StatusOr<PlannedPart> PlannedPart::Read(const fs::path& path) {
  KG_ASSIGN_OR_RETURN(const SecretBytes bytes, ReadFile(path, kLargestPlan));
  v1::FleetPart part;
  const auto is_addressed = [&](const v1::FleetDevice& device) {
    return std::cmp_less(device.recipient(), part.recipients_size());
  };
  if (part.ParseFromString(AsText(bytes.Reveal())) && part.version() == VersionOf(part) &&
      !part.devices().empty() && std::ranges::all_of(part.devices(), is_addressed)) {
    return PlannedPart{std::move(part), Sha256Hex(bytes.Reveal())};
  }
  return AboutFile(path, UnknownFormat());
}

absl::StatusOr<CommittedKeys> CommittedKeys::Read(const fs::path& path) {
  CommittedKeys commit = {path, {}, ""};
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(path / kEntriesFile));
  if (!exists) return commit;
  KG_ASSIGN_OR_RETURN(const SecretBytes text, ReadFile(path / kEntriesFile, kLargestEntries));
  commit.sha256 = Sha256Hex(text.Reveal());
  const std::vector<std::string_view> lines =
      absl::StrSplit(std::string_view(AsText(text.Reveal())), '\n', absl::SkipEmpty());
  absl::StatusOr<std::vector<ManifestEntry>> entries = ParallelMap<ManifestEntry>(
      Stage::kEnter, lines.size(), [&](size_t i) { return ManifestEntry::Parse(lines[i]); });
  if (!entries.ok()) {
    return AboutFile(path / kEntriesFile, absl::InvalidArgumentError(entries.status().message()));
  }
  commit.entries = *std::move(entries);
  return commit;
}

fs::path CommittedKeys::plan_path() const {
  return path.parent_path() /
         absl::StrCat(kPlanPrefix, absl::StripPrefix(path.filename().native(), kCommittedPrefix));
}

absl::StatusOr<std::vector<ManifestEntry>> CommittedKeys::FreshEntries(const Ledger& ledger) const {
  using Candidate = std::optional<ManifestEntry>;
  const auto if_whole = [&](size_t i) -> absl::StatusOr<Candidate> {
    const ManifestEntry& entry = entries[i];
    if (!ledger.IsNext(entry)) return std::nullopt;
    const fs::path key = path / entry.KeyFile().filename();
    KG_ASSIGN_OR_RETURN(const bool exists, Exists(key));
    if (!exists) return std::nullopt;
    KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(key, kMaxSealedFileSize));
    return Sha256Hex(file.Reveal()) == entry.key_sha256 ? Candidate(entry) : std::nullopt;
  };
  KG_ASSIGN_OR_RETURN(std::vector<Candidate> whole,
                      ParallelMap<Candidate>(Stage::kEnter, entries.size(), if_whole));
  std::vector<ManifestEntry> fresh;
  std::set<std::string_view> devices;
  for (size_t i = 0; i < whole.size(); ++i) {
    Candidate& candidate = whole[i];
    if (candidate.has_value() && devices.insert(entries[i].device_id).second) {
      fresh.push_back(*std::move(candidate));
    }
  }
  return fresh;
}

}  // namespace keygrove
