// keygroved health, audit verify, adopt and check-policy
#include <iostream>

#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "service/access/access_files.h"
#include "service/audit/audit_log.h"
#include "service/audit/chain.h"
#include "service/daemon/commands.h"
#include "service/health_socket.h"
#include "service/operations/store.h"

namespace keygrove {
namespace {

struct CheckOptions {
  StateFlags folders;
  std::optional<std::string> head;
  std::optional<std::string> after;
  bool live = false;
  bool json = false;
};

absl::Status RunHealth(const CheckOptions& options) {
  KG_ASSIGN_OR_RETURN(const StateFolder state, options.folders.Find());
  KG_RETURN_IF_ERROR(ProbeHealth(state, !options.live));
  std::cout << (options.live ? "alive\n" : "ready\n");
  return absl::OkStatus();
}

absl::Status RunAuditVerify(const CheckOptions& options) {
  KG_ASSIGN_OR_RETURN(const StateFolder state, options.folders.Find());
  AuditHead start;
  std::optional<AuditHead> kept;
  if (options.after.has_value()) {
    KG_ASSIGN_OR_RETURN(start, AuditHead::Parse(*options.after));
  }
  if (options.head.has_value()) {
    KG_ASSIGN_OR_RETURN(kept, AuditHead::Parse(*options.head));
  }
  KG_ASSIGN_OR_RETURN(const AuditReport report, VerifyAudit(state.audit(), start, kept));
  std::cout << (options.json ? ToJson({{"records", report.records},
                                       {"head", report.head.ToText()},
                                       {"torn_bytes", report.torn_bytes}})
                             : report.head.ToText())
            << '\n';
  std::cerr << "The chain of " << report.records << " records is whole."
            << (report.torn_bytes > 0 ? " An unfinished record follows them." : "")
            << (kept.has_value() ? "\n"
                                 : " Without --head, records cut from its end do not show.\n");
  return absl::OkStatus();
}

absl::Status RunAdoptState(const CheckOptions& options) {
  KG_ASSIGN_OR_RETURN(const StateFolder state, options.folders.Find());
  KG_RETURN_IF_ERROR(StateFile::CheckIsRegular(state.database()));
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(state.path));
  KG_ASSIGN_OR_RETURN(const bool locked, folder.TryLock());
  if (!locked) {
    return AboutFile(state.path, absl::FailedPreconditionError("a server is using it; stop that"));
  }
  KG_ASSIGN_OR_RETURN(const auto audit, AuditLog::Open(state.audit(), Limits().audit_file_bytes));
  KG_ASSIGN_OR_RETURN(const auto store, OperationStore::Open(state.database()));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> withheld, store->Withheld());
  KG_RETURN_IF_ERROR(audit->Append("adopted", {{"operations", withheld}}));
  KG_RETURN_IF_ERROR(store->ReleaseWithheld());
  std::cout << "This state is now the original. Operations whose keys were withheld: "
            << withheld.size() << '\n';
  return absl::OkStatus();
}

}  // namespace

void StateFlags::Add(Command& command) {
  command.Add("--config", config, "The configuration's folder");
  command.Add("--state", state, "The state's folder (default: CONFIG/state)");
}

absl::StatusOr<StateFolder> StateFlags::Find() const {
  if (state.has_value()) return StateFolder{*state};
  if (config.has_value()) return StateFolder{ConfigFolder{*config}.default_state()};
  return absl::InvalidArgumentError("give --config or --state");
}

void AddCheckCommands(CommandLine& line) {
  Command health = line.AddCommand("health", "Exit 0 if the server on this machine is ready",
                                   "health --config config");
  auto& options = health.Keep<CheckOptions>();
  options.folders.Add(health);
  health.Switch("--live", options.live, "Ask only whether it can do without a restart");
  health.Runs([&] { return RunHealth(options); });

  Command audit =
      line.AddCommand("audit", "Work with the audit log", "audit verify --config config");
  Command verify = audit.AddCommand("verify", "Check the hash chain, and print its head",
                                    "audit verify --config config");
  options.folders.Add(verify);
  verify.Add("--head", options.head, "A head that was printed earlier, which the log must hold");
  verify.Add("--after", options.after, "The head of the files that were archived");
  verify.Switch("--json", options.json, "Print one JSON object");
  verify.Runs([&] { return RunAuditVerify(options); });
  AddFindCommand(audit);

  Command adopt = line.AddCommand(
      "adopt", "Deliver the waiting keys of a state that was moved, and not restored",
      "adopt --config config");
  options.folders.Add(adopt);
  adopt.Runs([&] { return RunAdoptState(options); });

  Command check = line.AddCommand("check-policy", "Check a policy file before it is put in place",
                                  "check-policy config/policy.toml");
  auto& file = check.Keep<std::string>();
  check.Add("file", file, "").Required();
  check.Runs([&]() -> absl::Status {
    KG_ASSIGN_OR_RETURN(const Policy policy, ReadPolicy(file));
    return policy.likely_mistake.ok() ? absl::OkStatus() : AboutFile(file, policy.likely_mistake);
  });
}

}  // namespace keygrove
