#include "client/fleet/fleet_folder.h"

#include <unistd.h>

#include <cstdio>
#include <map>

#include "absl/strings/str_cat.h"
#include "base/sha256.h"
#include "base/status_macros.h"
#include "client/fleet/attempt.h"
#include "keys/sealing/sealed_file.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kClosedPrefix = "closed-";

absl::Status CheckSeal(const fs::path& folder, const std::optional<KeyPair>& issuer) {
  KG_ASSIGN_OR_RETURN(const std::optional<ManifestSeal> seal, ManifestSeal::Read(folder));
  if (!seal.has_value()) return absl::OkStatus();
  if (seal->issuer.has_value() &&
      (!issuer.has_value() || issuer->public_half().der() != seal->issuer->der())) {
    return AboutFile(folder,
                     absl::FailedPreconditionError(absl::StrCat(
                         "its manifest is signed; give the same --issuer, whose fingerprint is ",
                         seal->issuer->fingerprint())));
  }
  return seal->Check(folder);
}

absl::StatusOr<std::vector<std::string>> NamesIn(const fs::path& path) {
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path));
  return folder.List();
}

// A worker that has lost its job may still be writing there for a moment.
absl::Status RemoveTree(const fs::path& path) {
  std::error_code error;
  for (int tries = 0; tries < 10 && PathExists(path); ++tries) fs::remove_all(path, error);
  errno = error.value();
  return PathExists(path) ? FileError("remove", path) : absl::OkStatus();
}

}  // namespace

absl::StatusOr<uint64_t> ReadLedger(const fs::path& folder, const std::optional<KeyPair>& issuer,
                                    Ledger& ledger) {
  if (!PathExists(folder / kManifestFile)) {
    if (!PathExists(folder / kManifestSealFile) && !PathExists(folder / kKeysFolder)) return 0;
    return AboutFile(folder / kManifestFile, absl::FailedPreconditionError(
                                                 "it is missing, and without it devices would get "
                                                 "second keys; put it back"));
  }
  LineFileEnd end;
  const absl::Status status = [&]() -> absl::Status {
    KG_RETURN_IF_ERROR(CheckSeal(folder, issuer));
    KG_ASSIGN_OR_RETURN(end, ForEachLine(folder / kManifestFile, [&](std::string_view line) {
                          const absl::StatusOr<ManifestEntry> entry = ManifestEntry::Parse(line);
                          return entry.ok() ? ledger.Add(*entry) : entry.status();
                        }));
    return absl::OkStatus();
  }();
  // Here it is a damaged input, not the verdict of a check.
  if (absl::IsDataLoss(status)) return absl::InvalidArgumentError(status.message());
  KG_RETURN_IF_ERROR(status);
  return end.whole_bytes;
}

FleetFolder::FleetFolder(Folder folder, std::optional<KeyPair> issuer,
                         const std::set<std::string>& watched)
    : folder_(std::move(folder)), issuer_(std::move(issuer)), ledger_(watched) {}

absl::StatusOr<std::unique_ptr<FleetFolder>> FleetFolder::Open(
    const fs::path& path, std::optional<KeyPair> issuer, const std::set<std::string>& watched) {
  KG_ASSIGN_OR_RETURN(Folder folder, Folder::Create(path));
  KG_ASSIGN_OR_RETURN(const bool locked, folder.TryLock());
  if (!locked) return AboutFile(path, absl::AlreadyExistsError("another run is provisioning it"));
  std::unique_ptr<FleetFolder> self(new FleetFolder(std::move(folder), std::move(issuer), watched));
  KG_ASSIGN_OR_RETURN(const uint64_t size, ReadLedger(path, self->issuer_, self->ledger_));
  KG_ASSIGN_OR_RETURN(self->manifest_, LineAppender::Open(path / kManifestFile, size, 0644));
  KG_RETURN_IF_ERROR(self->CloseJobs());
  return self;
}

absl::StatusOr<fs::path> FleetFolder::StartJob() const {
  KG_ASSIGN_OR_RETURN(const SecretBytes random, SecretBytes::Random(16));
  KG_ASSIGN_OR_RETURN(const Folder work, Folder::Create(folder_.path() / kWorkFolder));
  KG_ASSIGN_OR_RETURN(const Folder job, Folder::Create(work.path() / ToHex(random.Reveal())));
  return job.path();
}

absl::Status FleetFolder::CloseJobs() {
  const fs::path work = folder_.path() / kWorkFolder;
  if (!PathExists(work)) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> jobs, NamesIn(work));
  for (const std::string& job : jobs) KG_RETURN_IF_ERROR(CloseJob(work / job));
  rmdir(work.c_str());
  return folder_.Sync();
}

// Workers commit by the job's path, so renaming it shuts them out.
absl::Status FleetFolder::CloseJob(fs::path job) {
  if (!job.filename().native().starts_with(kClosedPrefix)) {
    const fs::path closed =
        job.parent_path() / absl::StrCat(kClosedPrefix, job.filename().native());
    if (rename(job.c_str(), closed.c_str()) != 0) return FileError("close", job);
    job = closed;
  }
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, NamesIn(job));
  for (const std::string& name : names) {
    if (name.starts_with(kCommittedPrefix)) KG_RETURN_IF_ERROR(Absorb(job / name));
  }
  return RemoveTree(job);
}

absl::Status FleetFolder::Absorb(const fs::path& committed) {
  std::vector<ManifestEntry> entries;
  if (PathExists(committed / kEntriesFile)) {
    KG_RETURN_IF_ERROR(
        ForEachLine(committed / kEntriesFile, [&](std::string_view line) -> absl::Status {
          KG_ASSIGN_OR_RETURN(entries.emplace_back(), ManifestEntry::Parse(line));
          return absl::OkStatus();
        }).status());
  }
  KG_RETURN_IF_ERROR(Enter(committed, entries));

  KG_ASSIGN_OR_RETURN(const Folder source, Folder::Open(committed));
  std::map<fs::path, Folder> shelves;
  for (const ManifestEntry& entry : entries) {
    const fs::path target = folder_.path() / entry.KeyFile();
    if (!ledger_.HasSameKey(entry) || !PathExists(committed / target.filename())) continue;
    if (!shelves.contains(target.parent_path())) {
      absl::StatusOr<Folder> shelf = Folder::Open(target.parent_path());
      if (!shelf.ok()) shelf = Folder::Create(target.parent_path());
      KG_RETURN_IF_ERROR(shelf.status());
      shelves.emplace(target.parent_path(), *std::move(shelf));
    }
    KG_RETURN_IF_ERROR(
        source.MoveOut(target.filename(), shelves.at(target.parent_path()), target.filename()));
  }
  for (const auto& [path, shelf] : shelves) KG_RETURN_IF_ERROR(shelf.Sync());
  return RemoveTree(committed);
}

// An entry that the manifest has already is left over from a crash. One whose file is gone was
// never entered, so its device simply gets another key.
absl::Status FleetFolder::Enter(const fs::path& committed,
                                const std::vector<ManifestEntry>& entries) {
  std::vector<const ManifestEntry*> fresh;
  std::string lines;
  for (const ManifestEntry& entry : entries) {
    if (entry.generation != ledger_.KeysOf(entry.device_id)) continue;
    const absl::StatusOr<SecretBytes> file =
        ReadFile(committed / entry.KeyFile().filename(), kMaxSealedFileSize);
    if (!file.ok() || Sha256Hex(file->Reveal()) != entry.key_sha256) continue;
    if (const fs::path target = folder_.path() / entry.KeyFile(); PathExists(target)) {
      return AboutFile(target, absl::AlreadyExistsError(
                                   "it exists, but the manifest lacks it; is that an older copy?"));
    }
    fresh.push_back(&entry);
    lines += entry.ToLine();
  }
  KG_RETURN_IF_ERROR(manifest_->Append(lines));
  for (const ManifestEntry* entry : fresh) KG_RETURN_IF_ERROR(ledger_.Add(*entry));
  return absl::OkStatus();
}

absl::Status FleetFolder::Seal() const { return ManifestSeal::Write(folder_.path(), issuer_); }

}  // namespace keygrove
