// keygroved init, add-caller, revoke and renew
#include <algorithm>
#include <array>
#include <iostream>

#include "base/file_io.h"
#include "base/status_macros.h"
#include "service/access/revoking.h"
#include "service/access/setup.h"
#include "service/daemon/commands.h"

namespace keygrove {
namespace {

struct SetupOptions {
  std::string config;
  std::string name;
  std::string path;
  std::string serial;
  std::vector<std::string> hosts;
  uint64_t days = kDefaultCertificateDays;
};

void AddConfig(Command& command, SetupOptions& options) {
  command.Add("--config", options.config, "The configuration's folder").Required();
}

void AddDays(Command& command, SetupOptions& options) {
  command.Add("--days", options.days, "How long the certificate lasts (default: 365)")
      .Between(1, 3650);
}

void AddInit(Command init) {
  auto& options = init.Keep<SetupOptions>();
  init.Add("dir", options.config, "The folder to make it in").Required();
  init.Add("--host", options.hosts, "A name or address that callers use, besides localhost");
  AddDays(init, options);
  init.Runs([&]() -> absl::Status {
    KG_RETURN_IF_ERROR(InitConfig({options.config}, options.hosts, options.days));
    std::cerr << "Wrote a configuration to " << Shown(options.config)
              << ". Next: keygroved add-caller NAME --config " << Shown(options.config)
              << " --out IDENTITY_DIR\n";
    return absl::OkStatus();
  });
}

void AddAddCaller(Command add) {
  auto& options = add.Keep<SetupOptions>();
  add.Add("name", options.name, "A plain name, or a SPIFFE ID").Required();
  AddConfig(add, options);
  add.Add("--out", options.path, "The folder for the caller's identity").Required();
  AddDays(add, options);
  add.Runs([&]() -> absl::Status {
    KG_RETURN_IF_ERROR(AddCaller({options.config}, options.name, {options.path}, options.days));
    std::cerr << "Wrote an identity to " << Shown(options.path) << ". Its rights are in "
              << Shown(ConfigFolder{options.config}.policy()) << ".\n";
    return absl::OkStatus();
  });
}

absl::StatusOr<std::string> Revoke(const SetupOptions& options) {
  if (std::ranges::count(std::array{options.path, options.name, options.serial}, "") != 2) {
    return absl::InvalidArgumentError("give one of a certificate, --name and --serial");
  }
  const ConfigFolder config = {options.config};
  KG_ASSIGN_OR_RETURN(const Authority authority, Authority::Read(config));
  if (!options.name.empty()) return RevokeName(config, authority, options.name);
  if (!options.serial.empty()) return RevokeSerial(config, authority, options.serial);
  return RevokeCertificate(config, authority, options.path);
}

void AddRevoke(Command revoke) {
  auto& options = revoke.Keep<SetupOptions>();
  revoke.Add("certificate", options.path, "A caller's client.crt");
  revoke.Add("--name", options.name, "Instead: every certificate that this caller has had so far");
  revoke.Add("--serial", options.serial, "Instead: the one with this serial number, in hex");
  AddConfig(revoke, options);
  revoke.Runs([&]() -> absl::Status {
    KG_ASSIGN_OR_RETURN(const std::string outcome, Revoke(options));
    std::cerr << outcome << '\n';
    return absl::OkStatus();
  });
}

void AddRenew(Command renew) {
  auto& options = renew.Keep<SetupOptions>();
  AddConfig(renew, options);
  renew.Add("--host", options.hosts, "A further name or address that callers use");
  AddDays(renew, options);
  renew.Runs([&] { return RenewServer({options.config}, options.hosts, options.days); });
}

}  // namespace

void AddSetupCommands(CommandLine& line) {
  AddInit(line.AddCommand("init", "Make a configuration: an authority, keys and a policy",
                          "init config"));
  AddAddCaller(line.AddCommand("add-caller", "Issue an identity that may generate keys",
                               "add-caller alice --config config --out alice"));
  AddRevoke(line.AddCommand("revoke", "Revoke one of a caller's certificates, or all",
                            "revoke alice/client.crt --config config"));
  AddRenew(line.AddCommand("renew", "Issue a new certificate for the server",
                           "renew --config config --host keys.example.com"));
}

}  // namespace keygrove
