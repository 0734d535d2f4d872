#include "service/authority/setup.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "base/files/staged_file.h"
#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "service/access/access_files.h"
#include "service/access/revoked.h"
#include "service/authority/authority.h"
#include "service/authority/revoking.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

absl::Status CheckAreFree(std::initializer_list<fs::path> paths) {
  for (const fs::path& path : paths) {
    KG_ASSIGN_OR_RETURN(const bool exists, Exists(path));
    if (exists) {
      return absl::AlreadyExistsError(absl::StrCat(Shown(path), " exists, and is never replaced"));
    }
  }
  return absl::OkStatus();
}

absl::Status AppendToPolicy(const ConfigFolder& config, StateFile& policy_file,
                            std::string_view table) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, policy_file.Read(kMaxConfigFileSize));
  KG_ASSIGN_OR_RETURN(const SecretBytes text, ToUtf8(file.Reveal()));
  const std::string extended = absl::StrCat(AsText(text.Reveal()), table);
  if (!Policy::Parse(extended).ok()) {
    return AboutFile(config.policy(),
                     absl::InvalidArgumentError("no table can be appended; add it by hand"));
  }
  return policy_file.Replace(AsBytes(extended));
}

// A limit that is not given may be any.
template <class Limits>
bool IncludesAll(const Limits& granted, const Limits& wanted,
                 const typename Limits::mapped_type& none) {
  return std::ranges::all_of(wanted, [&](const auto& each) {
    const auto found = granted.find(each.first);
    return found != granted.end() && (each.second == none || each.second == found->second);
  });
}

bool Includes(const Grant& grant, const Role& role) {
  const auto manages = [&](const std::string& fleet) {
    return std::ranges::count(grant.manages, fleet) > 0;
  };
  return (grant.keeper || !role.keeper) && IncludesAll(grant.sign, role.sign, {}) &&
         IncludesAll(grant.station, role.station, UINT64_MAX) &&
         std::ranges::all_of(role.manages, manages);
}

std::vector<std::string> Distinct(const std::vector<std::string>& hosts) {
  const std::set<std::string> distinct(hosts.begin(), hosts.end());
  return {distinct.begin(), distinct.end()};
}

}  // namespace

absl::Status InitConfig(const ConfigFolder& config, std::vector<std::string> hosts, int days,
                        const ConfigPassphrases& passphrases) {
  KG_RETURN_IF_ERROR(
      CheckAreFree({config.policy(), config.authority(), config.authority_key(),
                    config.certificate(), config.key(), config.issuer(), config.issuer_key()}));
  hosts.insert(hosts.end(), {"localhost", "127.0.0.1", "::1"});
  KG_ASSIGN_OR_RETURN(const Authority authority, Authority::Create());
  KG_ASSIGN_OR_RETURN(const KeyPair key, KeyPair::Generate(KeyUse::kTls));
  KG_ASSIGN_OR_RETURN(const Certificate certificate,
                      authority.IssueForServer(key.public_half(), Distinct(hosts), days));
  KG_ASSIGN_OR_RETURN(const KeyPair issuer, KeyPair::Generate(KeyUse::kIssuer));

  KG_ASSIGN_OR_RETURN(const SecretBytes authority_pem,
                      authority.identity().key.EncodePrivate(passphrases.authority));
  KG_ASSIGN_OR_RETURN(const SecretBytes key_pem, key.EncodePrivate({}));
  KG_ASSIGN_OR_RETURN(const SecretBytes issuer_pem, issuer.EncodePrivate(passphrases.issuer));
  const std::string policy = EmptyPolicyText() +
                             "\n# The server's own user, if the server listens on a Unix socket." +
                             NewCallerText(kLocalCaller);
  // All or none, since a file that stayed behind would stand in the way of a rerun.
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Create(config.path));
  return WriteNewFiles(
      folder,
      {{config.authority_key().filename(), authority_pem.Reveal(), 0600},
       {config.authority().filename(), AsBytes(PemOf(authority.identity().chain)), 0644},
       {config.key().filename(), key_pem.Reveal(), 0600},
       {config.certificate().filename(), AsBytes(PemOf({&certificate, 1})), 0644},
       {config.issuer_key().filename(), issuer_pem.Reveal(), 0600},
       {config.issuer().filename(), AsBytes(ToPem("PUBLIC KEY", issuer.public_half().der())), 0644},
       {config.policy().filename(), AsBytes(policy), 0600}});
}

absl::Status AddCaller(const ConfigFolder& config, std::string_view name,
                       const IdentityFolder& identity, int days, ByteView authority_passphrase,
                       const Role& role) {
  KG_RETURN_IF_ERROR(CheckAreFree(
      {identity.key(), identity.certificate(), identity.authority(), identity.issuer()}));
  KG_ASSIGN_OR_RETURN(StateFile policy_file, StateFile::Open(config.policy(), nullptr));
  KG_ASSIGN_OR_RETURN(const Policy policy, ReadPolicy(config.policy()));
  const auto known = policy.callers.find(name);
  if (known != policy.callers.end() && !Includes(known->second, role)) {
    return AboutFile(config.policy(),
                     absl::AlreadyExistsError("it has that caller with other rights; edit it"));
  }
  KG_ASSIGN_OR_RETURN(const Authority authority, Authority::Read(config, authority_passphrase));
  KG_ASSIGN_OR_RETURN(const SecretBytes issuer, ReadFile(config.issuer(), kMaxConfigFileSize));
  KG_ASSIGN_OR_RETURN(const KeyPair key, KeyPair::Generate(KeyUse::kTls));
  KG_ASSIGN_OR_RETURN(const RevokedSet revoked, RevokedSet::Read(config.revoked()));
  KG_ASSIGN_OR_RETURN(
      const Certificate certificate,
      authority.IssueForCaller(key.public_half(), name, days, revoked.NameRevokedUntil(name)));

  KG_ASSIGN_OR_RETURN(const SecretBytes key_pem, key.EncodePrivate({}));
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Create(identity.path));
  // The policy comes first: a rerun passes over a table that is there, but not over an identity.
  if (known == policy.callers.end()) {
    KG_RETURN_IF_ERROR(AppendToPolicy(config, policy_file, NewCallerText(name, role)));
  }
  KG_RETURN_IF_ERROR(NoteIssued(config, certificate));
  return WriteNewFiles(
      folder, {{identity.key().filename(), key_pem.Reveal(), 0600},
               {identity.certificate().filename(), AsBytes(PemOf({&certificate, 1})), 0644},
               {identity.authority().filename(), AsBytes(PemOf(authority.identity().chain)), 0644},
               {identity.issuer().filename(), issuer.Reveal(), 0644}});
}

absl::Status AddFleet(const ConfigFolder& config, const std::string& name, FleetRules rules,
                      std::string_view roster) {
  KG_RETURN_IF_ERROR(CheckFleetName(name));
  KG_RETURN_IF_ERROR(rules.Settle());
  rules.listed = !roster.empty();
  KG_ASSIGN_OR_RETURN(StateFile policy_file, StateFile::Open(config.policy(), nullptr));
  KG_ASSIGN_OR_RETURN(const Policy policy, ReadPolicy(config.policy()));
  const auto known = policy.fleets.find(name);
  if (known != policy.fleets.end() && known->second != rules) {
    return AboutFile(config.policy(),
                     absl::AlreadyExistsError("it has that fleet with other settings; edit it"));
  }
  if (rules.listed) KG_RETURN_IF_ERROR(ReplaceFile(config.roster(name), AsBytes(roster), 0644));
  if (known != policy.fleets.end()) return absl::OkStatus();
  return AppendToPolicy(config, policy_file, NewFleetText(name, rules));
}

absl::Status RenewServer(const ConfigFolder& config, std::vector<std::string> more_hosts, int days,
                         ByteView authority_passphrase) {
  KG_ASSIGN_OR_RETURN(const Authority authority, Authority::Read(config, authority_passphrase));
  KG_ASSIGN_OR_RETURN(const KeyPair key, KeyPair::Read(config.key(), KeyUse::kTls));
  KG_ASSIGN_OR_RETURN(const std::vector<Certificate> old, ReadCertificates(config.certificate()));
  std::ranges::move(HostsOf(old.front().get()), std::back_inserter(more_hosts));
  KG_ASSIGN_OR_RETURN(const Certificate certificate,
                      authority.IssueForServer(key.public_half(), Distinct(more_hosts), days));
  return ReplaceFile(config.certificate(), AsBytes(PemOf({&certificate, 1})), 0644);
}

}  // namespace keygrove
