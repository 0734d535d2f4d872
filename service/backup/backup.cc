#include "service/backup/backup.h"

#include "absl/cleanup/cleanup.h"
#include "base/status_macros.h"
#include "service/access/access_files.h"
#include "service/audit/chain.h"
#include "service/backup/backup_file.h"
#include "service/backup/snapshots.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

// The names within a backup.
StateFolder StateInBackup() { return {"state"}; }

// Follows links, by which Kubernetes mounts a secret. Passes over hidden files, and the state.
absl::Status AddFolderToBackup(BackupWriter& backup, const fs::path& name, const fs::path& path,
                               const StateFolder& state) {
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List());
  for (const std::string& inner : names) {
    const fs::path database = StateInBackup().held_database();
    const bool is_database = name / inner == database || name / inner == database.native() + "-wal";
    if (inner.starts_with('.') || is_database) continue;
    std::error_code error;
    const fs::file_type type = fs::status(path / inner, error).type();
    if (error && type != fs::file_type::not_found) {
      return FileError("examine", path / inner, error.value());
    }
    if (type == fs::file_type::regular) {
      KG_RETURN_IF_ERROR(backup.Add(name / inner, path / inner).status());
    } else if (type == fs::file_type::directory && inner != "lost+found" &&
               path / inner != ConfigFolder{path}.default_state() &&
               !fs::equivalent(path / inner, state.path, error)) {
      KG_RETURN_IF_ERROR(AddFolderToBackup(backup, name / inner, path / inner, state));
    }
  }
  return absl::OkStatus();
}

absl::Status EmptySnapshots(const Folder& snapshots) {
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, snapshots.List());
  for (const std::string& name : names) {
    if (!name.starts_with('.')) KG_RETURN_IF_ERROR(snapshots.Unlink(name));
  }
  return absl::OkStatus();
}

absl::Status AddSnapshots(BackupWriter& backup, const Folder& state) {
  KG_ASSIGN_OR_RETURN(const Folder snapshots,
                      Folder::Create(StateFolder{state.path()}.snapshots()));
  KG_ASSIGN_OR_RETURN(const bool locked, snapshots.TryLock());
  if (!locked) return AboutFile(state.path(), absl::UnavailableError("a backup is being taken"));
  KG_RETURN_IF_ERROR(EmptySnapshots(snapshots));
  const absl::Cleanup empty = [&] { EmptySnapshots(snapshots).IgnoreError(); };
  KG_RETURN_IF_ERROR(AskForSnapshots(state));
  for (const fs::path& name : StateInBackup().databases()) {
    const fs::path copy = snapshots.path() / name.filename();
    KG_ASSIGN_OR_RETURN(const bool is_there, backup.Add(name, copy));
    if (!is_there) return FileError("read", copy, ENOENT);
  }
  return absl::OkStatus();
}

// A server that was killed has left its last changes in the write-ahead logs.
absl::Status AddRestingDatabases(BackupWriter& backup, const StateFolder& state) {
  for (size_t i = 0; i < state.databases().size(); ++i) {
    for (const char* suffix : {"", "-wal"}) {
      KG_RETURN_IF_ERROR(backup
                             .Add(StateInBackup().databases()[i].concat(suffix),
                                  state.databases()[i].concat(suffix))
                             .status());
    }
  }
  return absl::OkStatus();
}

// It would be lost with them, and each later backup would hold it too.
absl::Status CheckIsOutside(const fs::path& out, const fs::path& folder) {
  std::error_code error;
  const fs::path way = fs::relative(out.parent_path() / ".", folder, error);
  if (error) return FileError("examine", out, error.value());
  if (*way.begin() == "..") return absl::OkStatus();
  return AboutFile(out,
                   absl::InvalidArgumentError("it is in the server's own folder; choose another"));
}

// The log comes last, so that it has every change that the databases have.
absl::Status AddState(BackupWriter& backup, const StateFolder& state) {
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(state.path));
  KG_ASSIGN_OR_RETURN(const bool is_resting, folder.TryLock());
  KG_RETURN_IF_ERROR(is_resting ? AddRestingDatabases(backup, state)
                                : AddSnapshots(backup, folder));
  KG_ASSIGN_OR_RETURN(const bool holds_keys, Exists(state.held()));
  if (holds_keys) {
    KG_RETURN_IF_ERROR(AddFolderToBackup(backup, StateInBackup().held(), state.held(), state));
  }
  KG_RETURN_IF_ERROR(backup.Add(StateInBackup().revoked(), state.revoked()).status());
  KG_RETURN_IF_ERROR(backup.Add(StateInBackup().callers(), state.callers()).status());
  KG_ASSIGN_OR_RETURN(const std::vector<fs::path> logs, AuditFiles(state.audit()));
  for (const fs::path& log : logs) {
    KG_RETURN_IF_ERROR(backup.Add(StateInBackup().audit() / log.filename(), log).status());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status BackUp(const ConfigFolder& config, const StateFolder& state, const fs::path& out) {
  KG_ASSIGN_OR_RETURN(const bool is_taken, Exists(out));
  if (is_taken) return AboutFile(out, absl::AlreadyExistsError("it exists, and is never replaced"));
  KG_ASSIGN_OR_RETURN(const bool has_policy, Exists(config.policy()));
  if (!has_policy) return FileError("read", config.policy(), ENOENT);
  // Without this, a forgotten flag would give a backup that lacks all that a server has done.
  KG_ASSIGN_OR_RETURN(const bool has_log, Exists(state.audit()));
  if (!has_log)
    return AboutFile(state.path, absl::NotFoundError("no server has kept its state there"));
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(out.parent_path() / "."));
  KG_RETURN_IF_ERROR(CheckIsOutside(out, config.path));
  KG_RETURN_IF_ERROR(CheckIsOutside(out, state.path));
  KG_ASSIGN_OR_RETURN(BackupWriter backup, BackupWriter::Begin(folder, out.filename()));
  KG_RETURN_IF_ERROR(AddState(backup, state));
  // After the state, since the held keys there may be locked with an issuer that has just come.
  KG_ASSIGN_OR_RETURN(const StateFile lock, LockConfig(config));
  KG_RETURN_IF_ERROR(AddFolderToBackup(backup, "config", config.path, state));
  return backup.Finish();
}

}  // namespace keygrove
