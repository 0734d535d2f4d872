#include "service/authority/setup.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "base/files/staged_file.h"
#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "service/access/access_files.h"
#include "service/access/revoked.h"
#include "service/authority/authority.h"
#include "service/authority/issued.h"
#include "service/authority/renewer.h"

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
  if (const absl::Status parsed = Policy::Parse(extended).status(); !parsed.ok()) {
    return AboutFile(
        config.policy(),
        absl::InvalidArgumentError(absl::StrCat(
            "no table can be appended; add it by hand, or mend this: ", parsed.message())));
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

bool Includes(const Grant& grant, const Role& role, const Bounds& bounds) {
  const auto manages = [&](const std::string& fleet) {
    return std::ranges::count(grant.manages, fleet) > 0;
  };
  return (bounds.params.empty() || bounds.params == grant.params) &&
         bounds.max_batch.value_or(grant.max_batch) == grant.max_batch &&
         bounds.renew_days.value_or(grant.renew_days) == grant.renew_days &&
         (grant.admin || !role.admin) && (grant.keeper || !role.keeper) &&
         IncludesAll(grant.sign, role.sign, {}) &&
         IncludesAll(grant.station, role.station, UINT64_MAX) &&
         std::ranges::all_of(role.manages, manages);
}

// During a rotation, so that the certificate outlasts it.
absl::StatusOr<Authority> NewestAuthority(const ConfigFolder& config, ByteView passphrase) {
  const fs::path next = NextKeyOf(config.authority_key());
  KG_ASSIGN_OR_RETURN(const bool has_next, Exists(next));
  KG_ASSIGN_OR_RETURN(const bool has_begun, Exists(config.outgoing_authority()));
  return Authority::Read(config, has_next && has_begun ? next : config.authority_key(), passphrase);
}

}  // namespace

absl::Status InitConfig(const ConfigFolder& config, std::vector<std::string> hosts, int days,
                        const ConfigPassphrases& passphrases, TlsKeyType type) {
  KG_RETURN_IF_ERROR(CheckAreFree({config.policy(), config.authority(), config.authority_key(),
                                   config.certificate(), config.key(), config.issuer(),
                                   config.issuer_key(), config.renewers()}));
  hosts.insert(hosts.end(), {"localhost", "127.0.0.1", "::1"});
  KG_ASSIGN_OR_RETURN(const Authority authority, Authority::Create(type));
  KG_ASSIGN_OR_RETURN(const KeyPair key, GenerateTlsKey(type));
  KG_ASSIGN_OR_RETURN(const Certificate certificate,
                      authority.IssueForServer(key.public_half(), hosts, days));
  KG_ASSIGN_OR_RETURN(const KeyPair issuer, KeyPair::Generate(KeyUse::kIssuer));
  KG_ASSIGN_OR_RETURN(const Certificate renewer, Renewer::MakeCertificate(issuer, type));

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
       {config.renewers().filename(), AsBytes(PemOf({&renewer, 1})), 0644},
       {config.policy().filename(), AsBytes(policy), 0600}});
}

absl::Status AddCaller(const ConfigFolder& config, const NewCaller& caller,
                       ByteView authority_passphrase) {
  const IdentityFolder& identity = caller.identity;
  if (!caller.key.has_value()) KG_RETURN_IF_ERROR(CheckAreFree({identity.key()}));
  KG_RETURN_IF_ERROR(
      CheckAreFree({identity.certificate(), identity.authority(), identity.issuer()}));
  KG_ASSIGN_OR_RETURN(StateFile policy_file, StateFile::Open(config.policy(), nullptr));
  KG_ASSIGN_OR_RETURN(const Policy policy, ReadPolicy(config.policy()));
  const auto known = policy.callers.find(caller.name);
  if (known != policy.callers.end() && !Includes(known->second, caller.role, caller.bounds)) {
    return AboutFile(config.policy(),
                     absl::AlreadyExistsError("it has that caller with other rights; edit it"));
  }
  KG_ASSIGN_OR_RETURN(const Authority authority, NewestAuthority(config, authority_passphrase));
  KG_ASSIGN_OR_RETURN(const Anchors anchors, Anchors::Read(config.path));
  KG_ASSIGN_OR_RETURN(const KeyPair made, GenerateTlsKey(KeyTypeOf(authority.root())));
  KG_ASSIGN_OR_RETURN(const RevokedSet revoked, RevokedSet::Read(config.revoked()));
  KG_ASSIGN_OR_RETURN(
      const Certificate certificate,
      authority.IssueForCaller(caller.key.value_or(made.public_half()), caller.name,
                               caller.days.value_or(kDefaultCertificateDays),
                               revoked.NameRevokedUntil(caller.name), anchors.fingerprints()));

  KG_ASSIGN_OR_RETURN(const SecretBytes key_pem, EncodeCallerKey(made));
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Create(identity.path));
  // The policy comes first: a rerun passes over a table that is there, but not over an identity.
  if (known == policy.callers.end()) {
    Bounds bounds = caller.bounds;
    if (!caller.days.has_value())
      bounds.renew_days = bounds.renew_days.value_or(kDefaultCertificateDays);
    KG_RETURN_IF_ERROR(
        AppendToPolicy(config, policy_file, NewCallerText(caller.name, caller.role, bounds)));
  }
  KG_RETURN_IF_ERROR(NoteIssued(config, certificate));
  const std::array pems = {PemOf({&certificate, 1}), anchors.authorities.Pem(),
                           anchors.issuers.Pem()};
  const std::vector<NewFile> files = {{identity.key().filename(), key_pem.Reveal(), 0600},
                                      {identity.certificate().filename(), AsBytes(pems[0]), 0644},
                                      {identity.authority().filename(), AsBytes(pems[1]), 0644},
                                      {identity.issuer().filename(), AsBytes(pems[2]), 0644}};
  return WriteNewFiles(folder, absl::MakeSpan(files).subspan(caller.key.has_value() ? 1 : 0));
}

absl::Status AddRenewerOf(const ConfigFolder& config, const KeyPair& issuer) {
  KG_ASSIGN_OR_RETURN(Authorities all, ReadAuthorities(config));
  for (const Certificate& each : all.renewers) {
    if (Renewer::Belongs(each.get(), issuer.public_half().fingerprint())) return absl::OkStatus();
  }
  KG_ASSIGN_OR_RETURN(all.renewers.emplace_back(),
                      Renewer::MakeCertificate(issuer, KeyTypeOf(all.own_roots().back().get())));
  return AnchorList(all.renewers).Write(config.renewers());
}

absl::Status AddRenewal(const ConfigFolder& config, ByteView issuer_passphrase) {
  KG_ASSIGN_OR_RETURN(const StateFile lock, LockConfig(config));
  KG_ASSIGN_OR_RETURN(const IssuerKeys keys,
                      IssuerReader(SecretBytes(issuer_passphrase)).Read(config));
  KG_RETURN_IF_ERROR(keys.fault);
  return AddRenewerOf(config, keys.next.value_or(keys.signing));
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

}  // namespace keygrove
