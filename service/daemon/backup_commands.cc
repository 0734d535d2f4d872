// keygroved backup and restore
#include <iostream>

#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "service/backup/backup.h"
#include "service/backup/restore.h"
#include "service/daemon/commands.h"

namespace keygrove {
namespace {

struct BackupOptions {
  StateFlags folders;
  std::string file;
  std::vector<std::string> remains;
  bool old_keys = false;

  absl::StatusOr<ConfigFolder> Config() const {
    if (folders.config.has_value()) return ConfigFolder{*folders.config};
    return absl::InvalidArgumentError("give --config");
  }
};

absl::Status RunBackup(const BackupOptions& options) {
  KG_ASSIGN_OR_RETURN(const ConfigFolder config, options.Config());
  KG_ASSIGN_OR_RETURN(const StateFolder state, options.folders.Find());
  KG_RETURN_IF_ERROR(BackUp(config, state, options.file));
  std::cerr << "Wrote " << Shown(options.file)
            << ". It holds the server's private keys, so guard it as you do the configuration.\n";
  return absl::OkStatus();
}

absl::Status RunRestore(const BackupOptions& options) {
  KG_ASSIGN_OR_RETURN(const ConfigFolder config, options.Config());
  KG_ASSIGN_OR_RETURN(const StateFolder state, options.folders.Find());
  const absl::Status refusal = absl::FailedPreconditionError(
      "the server's keys or authorities were changed after this backup, and it would bring the old "
      "ones back; empty the folders, and restore a later backup or add --old-keys");
  KG_ASSIGN_OR_RETURN(const Restored restored,
                      Restore(options.file, config, state, options.remains,
                              options.old_keys ? absl::OkStatus() : refusal));
  std::cerr << "Restored the backup of " << Shown(restored.backup_time) << " to "
            << Shown(config.path) << ".\n";
  if (options.remains.empty()) {
    std::cerr << "It knows of no take, revocation, rotation or change of policy since then. If the "
                 "old audit "
                 "log or configuration is left, restore again with --salvage.\n";
  } else {
    std::cerr << "Salvaged audit records: " << restored.records_salvaged
              << ". Salvaged revocations: " << restored.revocations_salvaged << ".\n";
  }
  if (restored.lacks_list) {
    std::cerr
        << "They apply, but there is no crl.pem, and the server is not ready without one. Run "
           "`keygroved revoke` again for one of those callers.\n";
  }
  if (restored.policy_is_outdated) {
    std::cerr << "The policy was changed since. Make those changes again before you start the "
                 "server; the audit log names their callers.\n";
  }
  return absl::OkStatus();
}

}  // namespace

void AddBackupCommands(CommandLine& line) {
  Command backup =
      line.AddCommand("backup", "Copy a server's configuration and state, while it runs",
                      "backup --config config --out monday.backup");
  auto& options = backup.Keep<BackupOptions>();
  options.folders.Add(backup);
  backup.Add("-o,--out", options.file, "The new file").Required();
  backup.Runs([&] { return RunBackup(options); });

  Command restore = line.AddCommand("restore", "Make a new configuration and state from a backup",
                                    "restore --from monday.backup --config new-config");
  restore.Add("--from", options.file, "The backup").Required();
  options.folders.Add(restore);
  restore
      .Add("--salvage", options.remains,
           "What is left of the old configuration, state or audit log, to learn what came since")
      .OneValueEach();
  restore.Switch("--old-keys", options.old_keys,
                 "Go on although keys were rotated since the backup");
  restore.Runs([&] { return RunRestore(options); });
}

}  // namespace keygrove
