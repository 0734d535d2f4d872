#include "fleet/provision/fleet_folder.h"

#include <cerrno>
#include <map>

#include "absl/strings/str_join.h"
#include "base/crypto/sha256.h"
#include "base/files/staged_file.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "fleet/manifest/manifest_index.h"
#include "fleet/manifest/ownership.h"
#include "fleet/manifest/sharing.h"
#include "fleet/manifest/take_record.h"
#include "fleet/manifest/voucher.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

// There are 256, and a process may be allowed no more descriptors.
constexpr int kMostShelvesAtOnce = 32;

// A worker that has lost its job may still be adding or removing files there for a moment.
absl::Status RemoveTree(const fs::path& path) {
  std::error_code error;
  for (int tries = 0; tries < 10; ++tries) {
    fs::remove_all(path, error);
    if (error && error.value() != ENOTEMPTY && error.value() != ENOENT) break;
    KG_ASSIGN_OR_RETURN(const bool is_left, Exists(path));
    if (!is_left) return absl::OkStatus();
  }
  errno = error ? error.value() : ENOTEMPTY;
  return FileError("remove", path);
}

absl::Status SyncFolderAt(const fs::path& path) {
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path));
  return folder.Sync();
}

// Leaves out files that have gone from `source` already.
absl::Status MoveOntoShelf(const Folder& source, const std::vector<std::string>& names,
                           const fs::path& path) {
  KG_ASSIGN_OR_RETURN(const bool has_shelf, Exists(path));
  KG_ASSIGN_OR_RETURN(const Folder shelf, has_shelf ? Folder::Open(path) : CreateFleetFolder(path));
  KG_ASSIGN_OR_RETURN(const bool is_shared, IsShared(shelf));
  for (const std::string& name : names) {
    KG_ASSIGN_OR_RETURN(const bool is_waiting, Exists(source.path() / name));
    if (!is_waiting) continue;
    const StageTimer timer(Stage::kName);
    if (is_shared) KG_RETURN_IF_ERROR(GiveToGroup(source, name));
    KG_RETURN_IF_ERROR(source.MoveOut(name, shelf, name));
  }
  return absl::OkStatus();
}

}  // namespace

FleetFolder::FleetFolder(Folder folder, Ledger ledger, ManifestState state, Provenance provenance,
                         LineAppender manifest)
    : folder_(std::move(folder)),
      ledger_(std::move(ledger)),
      state_(std::move(state)),
      provenance_(std::move(provenance)),
      manifest_(std::move(manifest)) {}

absl::StatusOr<std::unique_ptr<FleetFolder>> FleetFolder::Open(
    const fs::path& path, FleetTrust trust, const std::set<std::string>& watched) {
  KG_ASSIGN_OR_RETURN(Folder folder, CreateFleetTop(path));
  KG_ASSIGN_OR_RETURN(const bool locked, TryLockFleet(folder));
  if (!locked) return AboutFile(path, absl::AlreadyExistsError("another run is provisioning it"));
  KG_RETURN_IF_ERROR(ManifestSeal::Recover(folder));
  Ledger ledger(watched);
  KG_ASSIGN_OR_RETURN(ManifestState state, ManifestState::Read(path, trust.issuer, ledger));
  KG_ASSIGN_OR_RETURN(Provenance provenance,
                      Provenance::Establish(path, std::move(trust), ledger, state));
  KG_ASSIGN_OR_RETURN(const bool has_owner, Ownership::Check(path));
  KG_ASSIGN_OR_RETURN(LineAppender manifest,
                      OpenFleetLines(folder, kManifestFile, state.digest.bytes()));
  std::unique_ptr<FleetFolder> self(new FleetFolder(std::move(folder), std::move(ledger),
                                                    std::move(state), std::move(provenance),
                                                    std::move(manifest)));
  self->has_owner_ = has_owner;
  KG_RETURN_IF_ERROR(self->CloseJobs());
  return self;
}

absl::Status FleetFolder::KeepRecipients(absl::Span<const std::string> recipients) {
  if (recipients.empty()) return absl::OkStatus();
  if (!recipients_.has_value()) {
    KG_ASSIGN_OR_RETURN(recipients_, RecipientsWriter::Open(folder_));
  }
  return recipients_->Add(recipients);
}

absl::StatusOr<fs::path> FleetFolder::StartJob() const {
  KG_ASSIGN_OR_RETURN(const SecretBytes random, SecretBytes::Random(16));
  KG_ASSIGN_OR_RETURN(const Folder work,
                      Folder::Create(folder_.path() / kWorkFolder, Contents::kNoSecrets));
  KG_ASSIGN_OR_RETURN(const Folder job, Folder::Create(work.path() / ToHex(random.Reveal())));
  return job.path();
}

absl::Status FleetFolder::Plan(const fs::path& job, uint64_t number,
                               const v1::FleetPart& part) const {
  const std::string name = PlanPath(job, number).filename();
  const std::string bytes = part.SerializeAsString();
  std::vector<NewFile> files;
  std::string signature;
  if (provenance_.issuer().has_value()) {
    const Voucher voucher = {Voucher::Claim::kPlanned, JobName(job), state_.signed_statement,
                             Sha256Hex(AsBytes(bytes))};
    KG_ASSIGN_OR_RETURN(signature, voucher.Sign(*provenance_.issuer()));
    files.push_back({name + kVoucherSuffix, AsBytes(signature)});
  }
  files.push_back({name, AsBytes(bytes)});
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(job));
  return WriteNewFiles(folder, files);
}

absl::Status FleetFolder::Take(Attempt& attempt, const fs::path& job, uint64_t number) {
  const Voucher voucher = {Voucher::Claim::kMadeByIssuer, JobName(job), state_.signed_statement,
                           ""};
  KG_ASSIGN_OR_RETURN(const fs::path committed,
                      attempt.Commit(number, provenance_.issuer(), voucher));
  KG_RETURN_IF_ERROR(Absorb({committed}));
  return RemoveTree(committed);
}

absl::Status FleetFolder::CloseJobs() {
  const fs::path work = folder_.path() / kWorkFolder;
  KG_RETURN_IF_ERROR(ShutJobs(work));
  KG_ASSIGN_OR_RETURN(const std::vector<fs::path> commits, ListCommits(work));
  KG_RETURN_IF_ERROR(Absorb(commits));
  KG_RETURN_IF_ERROR(RemoveTree(work));
  return folder_.Sync();
}

absl::Status FleetFolder::FinishRun() {
  KG_RETURN_IF_ERROR(NoteManifest());
  return UpdateIndex(folder_);
}

absl::Status FleetFolder::NoteManifest() {
  if (ledger_.keys() == 0) return absl::OkStatus();
  KG_RETURN_IF_ERROR(Ownership::NoteManifest(folder_.path(), state_.digest.bytes()));
  has_owner_ = true;
  return absl::OkStatus();
}

// All are entered before the seal moves on, since their vouchers name the seal that they follow.
absl::Status FleetFolder::Absorb(const std::vector<fs::path>& commits) {
  // A job's commits may not fit in memory together, so all but a single one are read twice.
  CommittedKeys commit;
  for (const fs::path& path : commits) {
    KG_ASSIGN_OR_RETURN(commit, CommittedKeys::Read(path));
    KG_RETURN_IF_ERROR(Enter(commit));
  }
  KG_RETURN_IF_ERROR(Seal());
  // No key may lie in a folder that cannot be told from its copies.
  if (!has_owner_) KG_RETURN_IF_ERROR(NoteManifest());
  std::set<fs::path> shelves;
  for (const fs::path& path : commits) {
    if (commit.path != path) {
      KG_ASSIGN_OR_RETURN(commit, CommittedKeys::Read(path));
    }
    KG_RETURN_IF_ERROR(Shelve(commit, shelves));
  }
  if (shelves.empty()) return absl::OkStatus();
  const std::vector<fs::path> listed(shelves.begin(), shelves.end());
  KG_RETURN_IF_ERROR(ParallelFor(
      Stage::kWrite, listed.size(), [&](size_t i) { return SyncFolderAt(listed[i]); },
      kMostShelvesAtOnce));
  return SyncFolderAt(folder_.path() / kKeysFolder);
}

absl::Status FleetFolder::Enter(const CommittedKeys& commit) {
  KG_ASSIGN_OR_RETURN(const std::vector<ManifestEntry> fresh, commit.FreshEntries(ledger_));
  if (fresh.empty()) return absl::OkStatus();
  KG_RETURN_IF_ERROR(provenance_.Check(commit, state_.signed_statement));
  const auto line_of = [&](size_t i) -> absl::StatusOr<std::string> {
    const fs::path target = folder_.path() / fresh[i].KeyFile();
    KG_ASSIGN_OR_RETURN(const bool is_taken, Exists(target));
    if (is_taken) {
      return AboutFile(target, absl::AlreadyExistsError(
                                   "it exists, but the manifest lacks it; is that an older copy?"));
    }
    // The record of another key shows that an older manifest was put back.
    KG_RETURN_IF_ERROR(TakeRecords(folder_.path(), fresh[i]).Read().status());
    return fresh[i].ToLine();
  };
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> each_line,
                      ParallelMap<std::string>(Stage::kEnter, fresh.size(), line_of));
  const std::string lines = absl::StrJoin(each_line, "");
  KG_RETURN_IF_ERROR(manifest_.Append(lines));
  state_.digest.Add(lines);
  const std::scoped_lock lock(ledger_mutex_);
  for (const ManifestEntry& entry : fresh) {
    KG_RETURN_IF_ERROR(ledger_.Add(entry));
    if (entry.generation > 0) replaced_.insert(entry.device_id);
  }
  return absl::OkStatus();
}

absl::Status FleetFolder::Seal() {
  // Adding nothing still syncs the lines of a run that was killed before it could.
  KG_RETURN_IF_ERROR(manifest_.Append(""));
  const ManifestSeal seal = state_.digest.Seal();
  KG_RETURN_IF_ERROR(seal.Write(folder_, provenance_.issuer()));
  state_.signed_statement = seal.Statement();
  return absl::OkStatus();
}

absl::Status FleetFolder::Shelve(const CommittedKeys& commit, std::set<fs::path>& shelves) const {
  KG_ASSIGN_OR_RETURN(const Folder source, Folder::Open(commit.path));
  struct Place {
    std::string shelf;  // Empty for a key that the manifest does not have.
    std::string name;
  };
  const auto place_of = [&](size_t i) {
    if (!ledger_.HasSameKey(commit.entries[i])) return Place();
    const fs::path target = folder_.path() / commit.entries[i].KeyFile();
    return Place{target.parent_path(), target.filename()};
  };
  KG_ASSIGN_OR_RETURN(std::vector<Place> places,
                      ParallelMap<Place>(Stage::kEnter, commit.entries.size(), place_of));
  std::map<std::string, std::vector<std::string>> by_shelf;
  for (Place& place : places) {
    if (!place.shelf.empty()) by_shelf[place.shelf].push_back(std::move(place.name));
  }
  if (by_shelf.empty()) return absl::OkStatus();
  // A key that an earlier run has moved may not be durable yet, so its shelf is synced too.
  std::vector<std::string> listed;
  for (const auto& [shelf, names] : by_shelf) shelves.insert(listed.emplace_back(shelf));
  return ParallelFor(
      Stage::kEnter, listed.size(),
      [&](size_t i) { return MoveOntoShelf(source, by_shelf.at(listed[i]), listed[i]); },
      kMostShelvesAtOnce);
}

}  // namespace keygrove
