// keygroved renew, rotate and callers
#include <array>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/files/file_io.h"
#include "base/json_line.h"
#include "base/status_macros.h"
#include "service/authority/roll.h"
#include "service/authority/rotation.h"
#include "service/daemon/commands.h"

namespace keygrove {
namespace {

struct RotateOptions {
  std::string config;
  std::optional<std::string> state;
  AuthorityFlags authority;
  std::optional<std::string> issuer_passphrase_file;
  std::vector<std::string> hosts;
  uint64_t days = kDefaultCertificateDays;
  std::string key_type;
  std::optional<std::string> request;
  bool switches = false;
  bool finishes = false;
  bool force = false;
  bool lost_key = false;
  bool json = false;

  ServerCertificateOrder Order(const SecretBytes& passphrase) const {
    return {hosts, static_cast<int>(days), passphrase.Reveal()};
  }

  absl::StatusOr<RotationStep> Step() const {
    if (switches && finishes)
      return absl::InvalidArgumentError("give --switch first, then --finish");
    if (finishes) return RotationStep::kFinish;
    return switches ? RotationStep::kSwitch : RotationStep::kBegin;
  }

  absl::StatusOr<std::vector<CallerOnRoll>> Roll() const {
    if (state.has_value()) KG_RETURN_IF_ERROR(Folder::Open(*state).status());
    KG_ASSIGN_OR_RETURN(const StateFolder folder, (StateFlags{config, state}.Find()));
    return CallRoll({config}, folder);
  }
};

absl::Status CheckNoOneIsBehind(const RotateOptions& options) {
  constexpr size_t kMostNamed = 10;
  if (options.force) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const std::vector<CallerOnRoll> roll, options.Roll());
  std::vector<std::string> names;
  for (const CallerOnRoll& each : roll) {
    if (each.state == CallerOnRoll::State::kBehind) names.push_back(Shown(each.name));
  }
  if (names.empty()) return absl::OkStatus();
  const std::string more = names.size() > kMostNamed ? " and others" : "";
  names.resize(std::min(names.size(), kMostNamed));
  return absl::FailedPreconditionError(absl::StrCat(
      "these callers have not been seen with the new trust: ", absl::StrJoin(names, ", "), more,
      "; run `keygrove renew` for each and restart its long-running programs, name the server's "
      "state with --state if that is elsewhere, or add --force to lock them out"));
}

void TellNextStep(std::string_view what, RotationStep step) {
  constexpr std::array kNext = {
      " is trusted beside the old one. Next, each caller runs `keygrove renew`. Then repeat this "
      "command with --switch.",
      " signs from now on. When nothing rests on the old one any more, repeat this command with "
      "--finish in place of --switch.",
      " alone is trusted here. Each caller drops the old one at its next `keygrove renew`."};
  std::cerr << "The new " << what << kNext.at(static_cast<size_t>(step)) << " Take a new backup.\n";
}

absl::Status RunRotateIssuer(const RotateOptions& options) {
  KG_ASSIGN_OR_RETURN(const RotationStep step, options.Step());
  KG_ASSIGN_OR_RETURN(const SecretBytes passphrase,
                      ReadPassphraseIfGiven(options.issuer_passphrase_file));
  KG_RETURN_IF_ERROR(RotateIssuer({options.config}, step, passphrase.Reveal(),
                                  [&] { return CheckNoOneIsBehind(options); }));
  TellNextStep("issuer", step);
  return absl::OkStatus();
}

absl::Status RunRotateAuthority(const RotateOptions& options) {
  KG_ASSIGN_OR_RETURN(const RotationStep step, options.Step());
  KG_ASSIGN_OR_RETURN(const ConfigFolder config, options.authority.In(options.config));
  KG_ASSIGN_OR_RETURN(const SecretBytes passphrase, options.authority.Passphrase());
  KG_RETURN_IF_ERROR(RotateAuthority(
      config, step, {options.Order(passphrase), FindTlsKeyType(options.key_type), options.lost_key},
      [&] { return CheckNoOneIsBehind(options); }));
  TellNextStep("authority", step);
  return absl::OkStatus();
}

absl::Status RunRotateServer(const RotateOptions& options) {
  const std::optional<TlsKeyType> type = FindTlsKeyType(options.key_type);
  if (options.request.has_value()) {
    if (options.finishes) return absl::InvalidArgumentError("give --request first, then --finish");
    KG_RETURN_IF_ERROR(RequestServerKey({options.config}, type, *options.request));
    std::cerr << "Answer " << Shown(*options.request)
              << " with `keygroved renew --request` where the authority's key is. Copy server.crt "
                 "back, and run `keygroved rotate server --finish`.\n";
    return absl::OkStatus();
  }
  if (options.finishes) {
    KG_RETURN_IF_ERROR(FinishServerKey({options.config}));
  } else {
    KG_ASSIGN_OR_RETURN(const ConfigFolder config, options.authority.In(options.config));
    KG_ASSIGN_OR_RETURN(const SecretBytes passphrase, options.authority.Passphrase());
    KG_RETURN_IF_ERROR(RotateServerKey(config, options.Order(passphrase), type));
  }
  std::cerr << "The server has a new key. Take a new backup. If the old key was stolen, rotate the "
               "authority too, since callers trust the old certificate until it expires.\n";
  return absl::OkStatus();
}

absl::Status RunRenewServer(const RotateOptions& options) {
  KG_ASSIGN_OR_RETURN(const ConfigFolder config, options.authority.In(options.config));
  KG_ASSIGN_OR_RETURN(const SecretBytes passphrase, options.authority.Passphrase());
  if (!options.request.has_value()) return RenewServer(config, options.Order(passphrase));
  KG_ASSIGN_OR_RETURN(const PublicHalf key, ReadRequest(*options.request));
  return RenewServer(config, options.Order(passphrase), key);
}

absl::Status RunCallers(const RotateOptions& options) {
  constexpr std::array kStates = {"current", "behind", "refused", "unknown"};
  KG_ASSIGN_OR_RETURN(const std::vector<CallerOnRoll> roll, options.Roll());
  for (const CallerOnRoll& each : roll) {
    const std::string state = kStates.at(static_cast<size_t>(each.state));
    std::cout << (options.json
                      ? ToJson({{"caller", each.name},
                                {"state", state},
                                {"expiry", each.expiry},
                                {"serial", each.serial},
                                {"reason", each.reason}})
                      : absl::StrCat(state,
                                     each.state == CallerOnRoll::State::kBehind ? "   " : "  ",
                                     each.expiry, "  ", Shown(each.name),
                                     each.reason.empty() ? "" : ": ", each.reason))
              << '\n';
  }
  if (std::cout.flush()) return absl::OkStatus();
  return absl::UnavailableError("cannot write to standard output");
}

RotateOptions& WithConfig(Command& command, absl::Status (*run)(const RotateOptions&)) {
  auto& options = command.Keep<RotateOptions>();
  command.Add("--config", options.config, "The configuration's folder").Required();
  command.Runs([&options, run] { return run(options); });
  return options;
}

void AddStateFlag(Command& command, RotateOptions& options) {
  command.Add("--state", options.state, "The state's folder (default: CONFIG/state)");
}

void AddStepFlags(Command& command, RotateOptions& options) {
  AddStateFlag(command, options);
  command.Switch("--switch", options.switches, "The second step: the new key does the signing");
  command.Switch("--finish", options.finishes, "The third step: the old key is trusted no more");
  command.Switch("--force", options.force, "Go on although callers have not renewed");
}

void AddCertificateFlags(Command& command, RotateOptions& options) {
  options.authority.Add(command);
  command.Add("--host", options.hosts, "A further name or address that callers use");
  AddDaysFlag(command, options.days);
}

void AddKeyTypeFlag(Command& command, RotateOptions& options) {
  command.Add("--key-type", options.key_type, "The new key's type (default: the old one's)")
      .OneOf(TlsKeyTypeNames());
}

void AddRotate(Command rotate) {
  Command issuer =
      rotate.AddCommand("issuer", "Replace the key that signs sealed keys, in three steps",
                        "rotate issuer --config config");
  RotateOptions& for_issuer = WithConfig(issuer, &RunRotateIssuer);
  AddStepFlags(issuer, for_issuer);
  issuer.Add("--issuer-passphrase-file", for_issuer.issuer_passphrase_file,
             "Its first line unlocks issuer.key, and locks the new one");

  Command authority = rotate.AddCommand("authority", "Replace the authority, in three steps",
                                        "rotate authority --config config");
  RotateOptions& for_authority = WithConfig(authority, &RunRotateAuthority);
  AddStepFlags(authority, for_authority);
  AddCertificateFlags(authority, for_authority);
  AddKeyTypeFlag(authority, for_authority);
  authority.Switch("--lost-key", for_authority.lost_key, "Begin although ca.key is lost");

  Command server = rotate.AddCommand("server", "Replace the server's key and its certificate",
                                     "rotate server --config config");
  RotateOptions& for_server = WithConfig(server, &RunRotateServer);
  AddCertificateFlags(server, for_server);
  AddKeyTypeFlag(server, for_server);
  server.Add("--request", for_server.request, "Without ca.key: write a request to this new file");
  server.Switch("--finish", for_server.finishes, "Drop the old key once that request is answered");
}

}  // namespace

void AddRotateCommands(CommandLine& line) {
  Command renew = line.AddCommand("renew", "Issue a new certificate for the server",
                                  "renew --config config --host keys.example.com");
  RotateOptions& for_renew = WithConfig(renew, &RunRenewServer);
  AddCertificateFlags(renew, for_renew);
  renew.Add("--request", for_renew.request, "Certify the key in this request, not the present one");

  AddRotate(line.AddCommand("rotate", "Replace one of the server's long-lived keys, while it runs",
                            "rotate issuer --config config"));

  Command callers = line.AddCommand(
      "callers", "List the callers, and when their certificates expire", "callers --config config");
  RotateOptions& for_callers = WithConfig(callers, &RunCallers);
  AddStateFlag(callers, for_callers);
  callers.Switch("--json", for_callers.json, "Print one JSON object a line");
}

}  // namespace keygrove
