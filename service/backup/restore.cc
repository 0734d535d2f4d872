#include "service/backup/restore.h"

#include "absl/strings/str_cat.h"
#include "base/files/line_file.h"
#include "base/status_macros.h"
#include "rpc/enrolment.h"
#include "service/access/access_files.h"
#include "service/access/changes.h"
#include "service/audit/audit_end.h"
#include "service/audit/audit_log.h"
#include "service/backup/backup_file.h"
#include "service/limits.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

// The policy has this name until all else is done.
constexpr char kWaitingPolicy[] = "policy.toml.unfinished";

absl::Status CheckIsNewOrEmpty(const fs::path& path) {
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(path));
  if (!exists) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path));
  KG_ASSIGN_OR_RETURN(std::vector<std::string> names, folder.List());
  std::erase(names, "lost+found");
  if (names.empty()) return absl::OkStatus();
  return AboutFile(path, absl::AlreadyExistsError("it is not empty; restore into a new folder"));
}

class Restorer {
 public:
  Restorer(ConfigFolder config, StateFolder state)
      : config_(std::move(config)), state_(std::move(state)) {}

  absl::StatusOr<Restored> Run(const fs::path& backup, const std::vector<std::string>& remains,
                               const absl::Status& if_keys_are_old) {
    KG_RETURN_IF_ERROR(CheckIsNewOrEmpty(config_.path));
    KG_RETURN_IF_ERROR(CheckIsNewOrEmpty(state_.path));
    for (const std::string& folder : remains) KG_RETURN_IF_ERROR(Survey(folder));
    KG_ASSIGN_OR_RETURN(const BackupFacts facts, ReadBackup(backup, [&](const BackupEntry& entry) {
                          return Unpack(entry);
                        }));
    result_.backup_time = facts.time;
    KG_ASSIGN_OR_RETURN(const AuditEnd end, FindAuditEnd(state_.audit()));
    for (const fs::path& log : logs_) KG_RETURN_IF_ERROR(ContinueLogFrom(log));
    KG_ASSIGN_OR_RETURN(const bool has_old_keys, HasOldKeys());
    if (has_old_keys) KG_RETURN_IF_ERROR(if_keys_are_old);
    KG_RETURN_IF_ERROR(KeepRevocations());
    KG_ASSIGN_OR_RETURN(const auto audit,
                        AuditLog::Open(state_.audit(), Limits().audit_file_bytes));
    KG_RETURN_IF_ERROR(audit->Append("restored", {{"backup_time", facts.time},
                                                  {"backup_sha256", facts.sha256},
                                                  {"backup_head", end.head.ToText()},
                                                  {"records_salvaged", result_.records_salvaged}}));
    KG_ASSIGN_OR_RETURN(const Policy policy, ReadPolicy(config_.path / kWaitingPolicy));
    result_.policy_is_outdated = !last_policy_.empty() && last_policy_ != policy.sha256;
    KG_ASSIGN_OR_RETURN(const Folder top, Folder::Open(config_.path));
    KG_RETURN_IF_ERROR(top.MoveOut(kWaitingPolicy, top, config_.policy().filename()));
    KG_RETURN_IF_ERROR(top.Sync());
    return result_;
  }

 private:
  absl::Status Survey(const fs::path& folder) {
    KG_RETURN_IF_ERROR(Folder::Open(folder).status());
    const ConfigFolder config = {folder};
    bool has_any = false;
    for (const fs::path& place : {folder, StateFolder{folder}.audit(), config.default_state(),
                                  StateFolder{config.default_state()}.audit()}) {
      KG_ASSIGN_OR_RETURN(const bool exists, Exists(place));
      if (!exists) continue;
      KG_ASSIGN_OR_RETURN(const RevokedSet revoked, RevokedSet::Read(StateFolder{place}.revoked()));
      revoked_.Add(revoked);
      KG_ASSIGN_OR_RETURN(const std::vector<fs::path> files, AuditFiles(place));
      if (!files.empty()) logs_.push_back(place);
      has_any = has_any || !files.empty() || !revoked.empty();
    }
    KG_ASSIGN_OR_RETURN(const bool has_list, Exists(config.revocations()));
    if (has_list) list_ = config.revocations();
    KG_ASSIGN_OR_RETURN(const bool has_policy, Exists(config.policy()));
    if (has_any || has_list || has_policy) return absl::OkStatus();
    return AboutFile(folder, absl::InvalidArgumentError("it has no audit log and no revocations"));
  }

  absl::Status Unpack(const BackupEntry& entry) const {
    const fs::path top = *entry.name.begin();
    if (!entry.name.has_parent_path() || (top != "config" && top != "state")) {
      return absl::InvalidArgumentError("it has a file that is no part of a server");
    }
    fs::path path =
        (top == "state" ? state_.path : config_.path) / entry.name.lexically_relative(top);
    if (path == config_.policy()) path.replace_filename(kWaitingPolicy);
    KG_RETURN_IF_ERROR(Folder::Create(config_.path).status());
    KG_RETURN_IF_ERROR(Folder::Create(state_.path).status());
    KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Create(path.parent_path()));
    KG_ASSIGN_OR_RETURN(StagedFile file, StagedFile::Create(folder, path.filename(), entry.mode));
    KG_RETURN_IF_ERROR(entry.copy_to(file.fd(), path));
    return file.Commit(/*replaces=*/false);
  }

  absl::Status ContinueLogFrom(const fs::path& folder) {
    constexpr size_t kBytesAtOnce = 4 << 20;
    KG_ASSIGN_OR_RETURN(AuditEnd end, FindAuditEnd(state_.audit()));
    KG_ASSIGN_OR_RETURN(LineAppender log,
                        LineAppender::Open(end.file, end.bytes.whole_bytes, 0600));
    std::string lines;
    const auto take = [&](std::string_view line) -> absl::Status {
      KG_ASSIGN_OR_RETURN(const AuditLink link, ParseAuditLine(line));
      if (link.own.number < end.head.number || link.own == end.head) return absl::OkStatus();
      if (link.previous != end.head) {
        return absl::InvalidArgumentError(
            absl::StrCat("it does not continue the backup's log from record ", end.head.number));
      }
      end.head = link.own;
      ++result_.records_salvaged;
      KG_RETURN_IF_ERROR(LearnFrom(line));
      absl::StrAppend(&lines, line, "\n");
      return lines.size() < kBytesAtOnce ? absl::OkStatus() : log.Append(std::exchange(lines, ""));
    };
    KG_ASSIGN_OR_RETURN(const std::vector<fs::path> files, AuditFiles(folder));
    for (const fs::path& file : files) KG_RETURN_IF_ERROR(ForEachLine(file, take).status());
    return log.Append(lines);
  }

  absl::Status LearnFrom(std::string_view line) {
    TextFields fields = ParseJsonObject(line).value_or(TextFields());
    if (fields.contains("policy_sha256")) last_policy_ = fields["policy_sha256"];
    if (fields.contains("server_key")) last_keys_ = fields;
    if (!fields.contains(kRevokedField)) return absl::OkStatus();
    const auto lines = ParseJsonStrings(fields[kRevokedField]);
    const auto add = [&](const std::string& each) { return revoked_.AddLine(each); };
    if (!lines.has_value() || !std::ranges::all_of(*lines, add)) {
      return absl::InvalidArgumentError("it revokes nothing known");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> HasOldKeys() {
    if (last_keys_.empty()) return false;
    KG_ASSIGN_OR_RETURN(const auto chain, ReadCertificates(config_.certificate()));
    KG_ASSIGN_OR_RETURN(const PublicHalf key, PublicHalfOf(X509_get0_pubkey(chain.front().get())));
    KG_ASSIGN_OR_RETURN(const Authorities authorities, ReadAuthorities(config_));
    KG_ASSIGN_OR_RETURN(const bool has_issuers, Exists(config_.issuer()));
    KG_ASSIGN_OR_RETURN(const AnchorList issuers,
                        has_issuers ? AnchorList::OfIssuers(config_.issuer()) : AnchorList());
    const std::string own = ToJson(KeysInUse(key.fingerprint(), authorities, issuers));
    return std::ranges::any_of(ParseJsonObject(own).value_or(TextFields()), [&](const auto& field) {
      return last_keys_[field.first] != field.second;
    });
  }

  absl::Status KeepRevocations() {
    KG_ASSIGN_OR_RETURN(RevokedSet all, RevokedSet::Read(config_.revoked()));
    KG_ASSIGN_OR_RETURN(const RevokedSet seen, RevokedSet::Read(state_.revoked()));
    all.Add(seen);
    const size_t before = all.Lines().size();
    all.Add(revoked_);
    result_.revocations_salvaged = all.Lines().size() - before;
    if (result_.revocations_salvaged == 0) return absl::OkStatus();
    KG_RETURN_IF_ERROR(all.Write(config_.revoked()));
    KG_ASSIGN_OR_RETURN(const bool has_list, Exists(config_.revocations()));
    result_.lacks_list = !has_list && list_.empty();
    if (has_list || list_.empty()) return absl::OkStatus();
    KG_ASSIGN_OR_RETURN(const SecretBytes list, ReadFile(list_, kMaxConfigFileSize));
    return WriteNewFile(config_.revocations(), list.Reveal(), 0644);
  }

  const ConfigFolder config_;
  const StateFolder state_;
  std::vector<fs::path> logs_;
  fs::path list_;
  RevokedSet revoked_;
  std::string last_policy_;
  TextFields last_keys_;
  Restored result_;
};

}  // namespace

absl::StatusOr<Restored> Restore(const fs::path& backup, const ConfigFolder& config,
                                 const StateFolder& state, const std::vector<std::string>& remains,
                                 const absl::Status& if_keys_are_old) {
  return Restorer(config, state).Run(backup, remains, if_keys_are_old);
}

}  // namespace keygrove
