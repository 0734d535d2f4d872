// keygroved init, add-caller, add-fleet, add-renewal and revoke
#include <algorithm>
#include <array>
#include <iostream>

#include "base/files/file_io.h"
#include "base/files/passphrase_file.h"
#include "base/status_macros.h"
#include "fleet/devices/roster.h"
#include "keys/formats/format.h"
#include "keys/formats/profile.h"
#include "keys/public/link.h"
#include "service/authority/revoking.h"
#include "service/authority/setup.h"
#include "service/daemon/commands.h"

namespace keygrove {
namespace {

struct SetupOptions {
  std::string config;
  std::string name;
  std::string path;
  std::string serial;
  std::vector<std::string> hosts;
  AuthorityFlags authority;
  std::optional<std::string> issuer_passphrase_file;
  std::string key_type;
  uint64_t days = 0;  // Unless it is given.
  uint64_t renew_days = UINT64_MAX;
  std::optional<std::string> request;
  std::vector<std::string> params;
  uint64_t max_batch = 0;
  bool admin = false;
  bool keeper = false;
  std::vector<std::string> signs_with;
  Allowance allowance;
  std::vector<std::string> station_of;
  std::vector<std::string> manager_of;
  FleetRules fleet;
  std::optional<std::string> devices;
  std::string id_column;
};

absl::StatusOr<Role> RoleOf(const SetupOptions& options) {
  if (options.signs_with.empty() && options.allowance != Allowance()) {
    return absl::InvalidArgumentError("--per-minute and --total need --sign");
  }
  if (options.station_of.empty() && options.fleet.max_devices != UINT64_MAX) {
    return absl::InvalidArgumentError("--max-devices needs --station");
  }
  Role role = {.keeper = options.keeper, .admin = options.admin, .manages = options.manager_of};
  for (const std::string& fleet : options.manager_of) KG_RETURN_IF_ERROR(CheckFleetName(fleet));
  for (const std::string& fleet : options.station_of) {
    KG_RETURN_IF_ERROR(CheckFleetName(fleet));
    role.station[fleet] = options.fleet.max_devices;
  }
  for (const std::string& key : options.signs_with) {
    KG_RETURN_IF_ERROR(CheckHeldKeyName(key));
    role.sign[key] = options.allowance;
  }
  return role;
}

void AddConfig(Command& command, SetupOptions& options) {
  command.Add("--config", options.config, "The configuration's folder").Required();
  options.authority.Add(command);
}

absl::Status RunAddCaller(const SetupOptions& options) {
  NewCaller caller = {options.name, {options.path}};
  KG_ASSIGN_OR_RETURN(caller.role, RoleOf(options));
  const bool generates = caller.role == Role();
  if ((options.max_batch != 0 && !generates) ||
      (!options.params.empty() && !generates && !options.keeper)) {
    return absl::InvalidArgumentError(
        "--params and --max-batch do not limit a caller with that role");
  }
  caller.bounds.params = options.params;
  if (options.max_batch != 0) caller.bounds.max_batch = options.max_batch;
  if (options.renew_days != UINT64_MAX) caller.bounds.renew_days = options.renew_days;
  if (options.days != 0) caller.days = options.days;
  if (options.request.has_value()) {
    KG_ASSIGN_OR_RETURN(caller.key, ReadRequest(*options.request));
  }
  KG_ASSIGN_OR_RETURN(const ConfigFolder config, options.authority.In(options.config));
  KG_ASSIGN_OR_RETURN(const SecretBytes passphrase, options.authority.Passphrase());
  KG_RETURN_IF_ERROR(AddCaller(config, caller, passphrase.Reveal()));
  if (caller.key.has_value()) {
    std::cerr << "Wrote the certificate of the key " << caller.key->fingerprint() << " to "
              << Shown(options.path) << ". Copy those files into the folder that has the key.";
  } else {
    std::cerr << "Wrote an identity to " << Shown(options.path) << ".";
  }
  std::cerr << " Its rights are in " << Shown(config.policy()) << ".\n";
  return absl::OkStatus();
}

void AddInit(Command init) {
  auto& options = init.Keep<SetupOptions>();
  init.Add("dir", options.config, "The folder to make it in").Required();
  init.Add("--host", options.hosts, "A name or address that callers use, besides localhost");
  AddDaysFlag(init, options.days);
  init.Add("--key-type", options.key_type, "For the certificates (default: ecdsa)")
      .OneOf(TlsKeyTypeNames());
  init.Add("--authority-passphrase-file", options.authority.passphrase_file,
           "Keep ca.key under this file's first line");
  init.Add("--issuer-passphrase-file", options.issuer_passphrase_file,
           "Keep issuer.key under this file's first line");
  init.Runs([&]() -> absl::Status {
    KG_ASSIGN_OR_RETURN(const SecretBytes authority, options.authority.Passphrase());
    KG_ASSIGN_OR_RETURN(const SecretBytes issuer,
                        ReadPassphraseIfGiven(options.issuer_passphrase_file));
    KG_RETURN_IF_ERROR(InitConfig({options.config}, options.hosts,
                                  options.days == 0 ? kDefaultCertificateDays : options.days,
                                  {authority.Reveal(), issuer.Reveal()},
                                  FindTlsKeyType(options.key_type).value_or(TlsKeyType::kEcdsa)));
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
  add.Add("--request", options.request, "Certify the key in this request, and make none");
  AddDaysFlag(add, options.days);
  add.Add("--renew-days", options.renew_days,
          "How far ahead it may renew itself (default: 365, or 0 with --days)")
      .Between(0, kMostCertificateDays);
  add.Add("--params", options.params, "A set that it may have, with * for any part (default: all)")
      .OneValueEach();
  add.Add("--max-batch", options.max_batch, "The most keys in a request (default: a million)")
      .Between(1, INT64_MAX);
  add.Switch("--admin", options.admin, "Instead: it may list and cancel every caller's operations");
  add.Switch("--keeper", options.keeper,
             "Instead: it may make, import, list and disable held keys");
  add.Add("--sign", options.signs_with, "Instead: it may sign with this held key").OneValueEach();
  add.Add("--per-minute", options.allowance.per_minute,
          "The most signatures of each key in a minute (default: no limit)")
      .Between(1, 1'000'000);
  add.Add("--total", options.allowance.total, "The most of each key in all (default: no limit)")
      .Between(1, INT64_MAX);
  add.Add("--station", options.station_of, "Instead: it may take this fleet's keys").OneValueEach();
  add.Add("--max-devices", options.fleet.max_devices,
          "The most keys that it may take of each fleet (default: no limit)")
      .Between(1, INT64_MAX);
  add.Add("--manager", options.manager_of, "Instead: it may export this fleet, and retire devices")
      .OneValueEach();
  add.Runs([&] { return RunAddCaller(options); });
}

void AddAddFleet(Command add) {
  auto& options = add.Keep<SetupOptions>();
  add.Add("name", options.name, "The fleet's name").Required();
  add.Add("--config", options.config, "The configuration's folder").Required();
  add.Add("-p,--params", options.fleet.params, "The keys' parameter set");
  add.Add("--format", options.fleet.format, "The key files' format (default: keygrove)")
      .OneOf(FormatNames());
  add.Add("--profile", options.fleet.profile, "A verifier that the keys must suit")
      .OneOf(ProfileNames());
  add.Add("--max-devices", options.fleet.max_devices, "The most devices (default: no limit)")
      .Between(1, INT64_MAX);
  add.Add("--devices", options.devices, "Only the devices on this list get a key");
  add.Add("--id-column", options.id_column, "The list's column of ids (default: device_id)");
  add.Runs([&]() -> absl::Status {
    std::string roster;
    if (options.devices.has_value()) {
      KG_ASSIGN_OR_RETURN(roster, MakeRoster(*options.devices, options.id_column));
    }
    KG_RETURN_IF_ERROR(AddFleet({options.config}, options.name, options.fleet, roster));
    std::cerr << "The fleet is in " << Shown(ConfigFolder{options.config}.policy())
              << ". Admit its stations with: keygroved add-caller NAME --station " << options.name
              << '\n';
    return absl::OkStatus();
  });
}

absl::StatusOr<std::string> Revoke(const SetupOptions& options) {
  if (std::ranges::count(std::array{options.path, options.name, options.serial}, "") != 2) {
    return absl::InvalidArgumentError("give one of a certificate, --name and --serial");
  }
  KG_ASSIGN_OR_RETURN(const ConfigFolder config, options.authority.In(options.config));
  KG_ASSIGN_OR_RETURN(const SecretBytes passphrase, options.authority.Passphrase());
  KG_ASSIGN_OR_RETURN(const Authority authority,
                      Authority::Read(config, config.authority_key(), passphrase.Reveal()));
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

void AddAddRenewal(Command add) {
  auto& options = add.Keep<SetupOptions>();
  add.Add("--config", options.config, "The configuration's folder").Required();
  add.Add("--issuer-passphrase-file", options.issuer_passphrase_file,
          "Its first line unlocks issuer.key");
  add.Runs([&]() -> absl::Status {
    KG_ASSIGN_OR_RETURN(const SecretBytes passphrase,
                        ReadPassphraseIfGiven(options.issuer_passphrase_file));
    KG_RETURN_IF_ERROR(AddRenewal({options.config}, passphrase.Reveal()));
    std::cerr
        << "Callers can now run `keygrove renew`. It extends a certificate only as far as its "
           "caller's renew_days in the policy.\n";
    return absl::OkStatus();
  });
}

}  // namespace

void AuthorityFlags::Add(Command& command) {
  command.Add("--authority-key", key, "Where ca.key is (default: in the configuration)");
  command.Add("--authority-passphrase-file", passphrase_file, "Its first line unlocks ca.key");
}

// A rotation puts the new key beside the old one, and so must not stop at a link to it.
absl::StatusOr<ConfigFolder> AuthorityFlags::In(const std::string& config) const {
  const std::filesystem::path path = key.value_or(ConfigFolder{config}.authority_key());
  std::error_code error;
  if (!std::filesystem::is_symlink(path, error)) return ConfigFolder{config, path};
  const std::filesystem::path target = std::filesystem::canonical(path, error);
  if (error) return FileError("read", path, error.value());
  return ConfigFolder{config, target};
}

void AddDaysFlag(Command& command, uint64_t& days) {
  command.Add("--days", days, "How long the certificate lasts (default: 365)")
      .Between(1, kMostCertificateDays);
}

void AddSetupCommands(CommandLine& line) {
  AddInit(line.AddCommand("init", "Make a configuration: an authority, keys and a policy",
                          "init config"));
  AddAddCaller(line.AddCommand("add-caller", "Issue an identity that may generate keys",
                               "add-caller alice --config config --out alice"));
  AddAddFleet(line.AddCommand("add-fleet", "Let stations take keys for a fleet's devices",
                              "add-fleet sensors --config config --params XMSS-SHA2_10_256"));
  AddRevoke(line.AddCommand("revoke", "Revoke one of a caller's certificates, or all",
                            "revoke alice/client.crt --config config"));
  AddAddRenewal(line.AddCommand("add-renewal", "Let callers renew themselves, as `init` does",
                                "add-renewal --config config"));
}

}  // namespace keygrove
