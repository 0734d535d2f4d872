#include "service/authority/rotation.h"

#include <openssl/x509v3.h>

#include <algorithm>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "service/access/access_files.h"
#include "service/authority/authority.h"
#include "service/authority/renewer.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

absl::Status RemoveDurably(const fs::path& path) {
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path.parent_path() / "."));
  KG_RETURN_IF_ERROR(folder.Unlink(path.filename()));
  return folder.Sync();
}

absl::Status CopyKeyFile(const fs::path& from, const fs::path& to) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(from, kMaxConfigFileSize));
  return ReplaceFile(to, file.Reveal(), 0600);
}

absl::Status PromoteNextKey(const fs::path& key) {
  KG_RETURN_IF_ERROR(CopyKeyFile(NextKeyOf(key), key));
  return RemoveDurably(NextKeyOf(key));
}

// The one that an earlier run has left, or else `made`.
absl::StatusOr<KeyPair> KeepAsNextKey(const fs::path& key, absl::StatusOr<KeyPair> made,
                                      ByteView passphrase) {
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(NextKeyOf(key)));
  if (exists) return KeyPair::Read(NextKeyOf(key), KeyUse::kTls, passphrase);
  KG_RETURN_IF_ERROR(made.status());
  KG_RETURN_IF_ERROR(made->WritePrivate(NextKeyOf(key), passphrase));
  return made;
}

absl::StatusOr<Certificate> ReadServerCertificate(const ConfigFolder& config) {
  KG_ASSIGN_OR_RETURN(std::vector<Certificate> chain, ReadCertificates(config.certificate()));
  return std::move(chain.front());
}

absl::Status Reissue(const ConfigFolder& config, const Authority& authority,
                     const ServerCertificateOrder& order, std::optional<PublicHalf> key) {
  KG_ASSIGN_OR_RETURN(const Certificate old, ReadServerCertificate(config));
  if (!key.has_value()) {
    KG_ASSIGN_OR_RETURN(key, PublicHalfOf(X509_get0_pubkey(old.get())));
  }
  std::vector<std::string> hosts = HostsOf(old.get());
  std::ranges::copy(order.more_hosts, std::back_inserter(hosts));
  KG_ASSIGN_OR_RETURN(const Certificate issued, authority.IssueForServer(*key, hosts, order.days));
  return ReplaceFile(config.certificate(), AsBytes(PemOf({&issued, 1})), 0644);
}

// False while a next key waits for its certificate.
absl::StatusOr<bool> SettleServerKey(const ConfigFolder& config) {
  KG_ASSIGN_OR_RETURN(const bool has_next, Exists(NextKeyOf(config.key())));
  if (!has_next) return true;
  KG_ASSIGN_OR_RETURN(const KeyPair next, KeyPair::Read(NextKeyOf(config.key()), KeyUse::kTls));
  KG_ASSIGN_OR_RETURN(const Certificate certificate, ReadServerCertificate(config));
  if (CertificateOf(next, {&certificate, 1}) == nullptr) return false;
  KG_RETURN_IF_ERROR(PromoteNextKey(config.key()));
  return true;
}

absl::StatusOr<KeyPair> NextServerKey(const ConfigFolder& config, std::optional<TlsKeyType> type) {
  KG_RETURN_IF_ERROR(SettleServerKey(config).status());
  KG_ASSIGN_OR_RETURN(const Certificate present, ReadServerCertificate(config));
  return KeepAsNextKey(config.key(), GenerateTlsKey(type.value_or(KeyTypeOf(present.get()))), {});
}

// The files tell how far a rotation has come: `outgoing` is written last in its first step and
// removed last in its third, and the next key is removed last in its second.
absl::StatusOr<bool> IsDue(RotationStep step, const fs::path& outgoing, const fs::path& key) {
  KG_ASSIGN_OR_RETURN(const bool has_begun, Exists(outgoing));
  KG_ASSIGN_OR_RETURN(const bool has_next, Exists(NextKeyOf(key)));
  if (step == RotationStep::kBegin) {
    if (!has_begun || has_next) return !has_begun;
    return absl::FailedPreconditionError("the last rotation has switched, but is not finished");
  }
  if (!has_begun) return absl::FailedPreconditionError("no rotation has begun, or it is finished");
  if (step == RotationStep::kSwitch) return has_next;
  if (!has_next) return true;
  return absl::FailedPreconditionError("the rotation has not switched to the new key yet");
}

// They go to retired.crt first, so that what they have issued can always be revoked.
absl::Status RetireFrom(const ConfigFolder& config, const fs::path& file,
                        const std::function<bool(const Certificate&)>& is_outgoing) {
  KG_ASSIGN_OR_RETURN(std::vector<Certificate> all, ReadCertificatesIfAny(file));
  KG_ASSIGN_OR_RETURN(auto retired, ReadCertificatesIfAny(config.retired_authorities()));
  const auto outgoing = std::ranges::stable_partition(all, std::not_fn(is_outgoing));
  if (outgoing.empty()) return absl::OkStatus();
  if (outgoing.size() == all.size()) {
    return AboutFile(file, absl::FailedPreconditionError("it lacks the new authority"));
  }
  std::ranges::move(outgoing, std::back_inserter(retired));
  all.erase(outgoing.begin(), outgoing.end());
  KG_RETURN_IF_ERROR(AnchorList(retired).Write(config.retired_authorities()));
  return AnchorList(all).Write(file);
}

absl::Status BeginIssuer(const ConfigFolder& config, const IssuerKeys& keys, ByteView passphrase) {
  KG_ASSIGN_OR_RETURN(
      const KeyPair next,
      KeepAsNextKey(config.issuer_key(), KeyPair::Generate(KeyUse::kIssuer), passphrase));
  KG_ASSIGN_OR_RETURN(const bool renews, Exists(config.renewers()));
  if (renews) KG_RETURN_IF_ERROR(AddRenewerOf(config, next));
  AnchorList announced = keys.announced;
  announced.Add(AnchorList({next.public_half()}));
  KG_RETURN_IF_ERROR(announced.Write(config.issuer()));
  return AnchorList({keys.signing.public_half()}).Write(config.outgoing_issuer());
}

absl::Status SwitchIssuer(const ConfigFolder& config, const IssuerKeys& keys) {
  const PublicHalf& old = keys.signing.public_half();
  if (old.fingerprint() != keys.next.value_or(keys.signing).public_half().fingerprint()) {
    KG_RETURN_IF_ERROR(
        CopyKeyFile(config.issuer_key(), config.earlier_issuer(old.fingerprint(), ".key")));
    KG_RETURN_IF_ERROR(AnchorList({old}).Write(config.earlier_issuer(old.fingerprint(), ".pub")));
  }
  return PromoteNextKey(config.issuer_key());
}

absl::Status FinishIssuer(const ConfigFolder& config, const IssuerKeys& keys) {
  KG_ASSIGN_OR_RETURN(const PublicHalf old,
                      PublicHalf::Read(config.outgoing_issuer(), KeyUse::kIssuer));
  if (old.fingerprint() == keys.signing.public_half().fingerprint()) {
    return AboutFile(config.issuer_key(), absl::FailedPreconditionError("it is still the old key"));
  }
  KG_RETURN_IF_ERROR(RetireFrom(config, config.renewers(), [&](const Certificate& each) {
    return Renewer::Belongs(each.get(), old.fingerprint());
  }));
  AnchorList announced = keys.announced;
  announced.Remove({old.fingerprint()});
  KG_RETURN_IF_ERROR(announced.Write(config.issuer()));
  return RemoveDurably(config.outgoing_issuer());
}

absl::Status BeginAuthority(const ConfigFolder& config, const AuthorityRotation& rotation) {
  const ByteView passphrase = rotation.order.authority_passphrase;
  // The new key is to be where the old one is, and under its passphrase.
  if (!rotation.has_lost_key) {
    KG_RETURN_IF_ERROR(KeyPair::Read(config.authority_key(), KeyUse::kTls, passphrase).status());
  }
  KG_ASSIGN_OR_RETURN(const Certificate server, ReadServerCertificate(config));
  KG_ASSIGN_OR_RETURN(const std::vector<Certificate> roots, ReadCertificates(config.authority()));
  const Certificate& old = roots.front();
  if (X509_check_issued(old.get(), server.get()) != X509_V_OK) {
    return AboutFile(config.certificate(), absl::FailedPreconditionError(
                                               "the first authority in ca.crt has not issued it"));
  }
  const TlsKeyType type = rotation.type.value_or(KeyTypeOf(old.get()));
  KG_ASSIGN_OR_RETURN(KeyPair key,
                      KeepAsNextKey(config.authority_key(), GenerateTlsKey(type), passphrase));
  if (CertificateOf(key, roots) == nullptr) {
    KG_ASSIGN_OR_RETURN(const Authority next, Authority::Create(std::move(key)));
    AnchorList all({&old, 1});
    all.Add(AnchorList(next.identity().chain));
    all.Add(AnchorList(roots));
    KG_RETURN_IF_ERROR(all.Write(config.authority()));
  }
  return AnchorList({&old, 1}).Write(config.outgoing_authority());
}

absl::Status SwitchAuthority(const ConfigFolder& config, const ServerCertificateOrder& order) {
  KG_ASSIGN_OR_RETURN(
      const Authority next,
      Authority::Read(config, NextKeyOf(config.authority_key()), order.authority_passphrase));
  KG_RETURN_IF_ERROR(Reissue(config, next, order, std::nullopt));
  return PromoteNextKey(config.authority_key());
}

// The next key may be on another machine, so this also shows whether the switch is done.
absl::Status CheckHasLeftAuthority(const ConfigFolder& config, X509* old) {
  KG_ASSIGN_OR_RETURN(const Certificate server, ReadServerCertificate(config));
  if (X509_check_issued(old, server.get()) != X509_V_OK) return absl::OkStatus();
  return AboutFile(
      config.certificate(),
      absl::FailedPreconditionError(
          "it is still from the old authority; switch with the new one's key, or renew it"));
}

}  // namespace

absl::Status RenewServer(const ConfigFolder& config, const ServerCertificateOrder& order,
                         const std::optional<PublicHalf>& key) {
  KG_ASSIGN_OR_RETURN(const StateFile lock, LockConfig(config));
  KG_ASSIGN_OR_RETURN(const Authority authority,
                      Authority::Read(config, config.authority_key(), order.authority_passphrase));
  return Reissue(config, authority, order, key);
}

absl::Status RotateServerKey(const ConfigFolder& config, const ServerCertificateOrder& order,
                             std::optional<TlsKeyType> type) {
  KG_ASSIGN_OR_RETURN(const StateFile lock, LockConfig(config));
  KG_ASSIGN_OR_RETURN(const Authority authority,
                      Authority::Read(config, config.authority_key(), order.authority_passphrase));
  KG_ASSIGN_OR_RETURN(const KeyPair next, NextServerKey(config, type));
  KG_RETURN_IF_ERROR(Reissue(config, authority, order, next.public_half()));
  return PromoteNextKey(config.key());
}

absl::Status RequestServerKey(const ConfigFolder& config, std::optional<TlsKeyType> type,
                              const fs::path& request) {
  KG_ASSIGN_OR_RETURN(const StateFile lock, LockConfig(config));
  KG_ASSIGN_OR_RETURN(const KeyPair next, NextServerKey(config, type));
  KG_ASSIGN_OR_RETURN(const std::string pem, RequestFor(next));
  return WriteNewFile(request, AsBytes(pem), 0644);
}

absl::Status FinishServerKey(const ConfigFolder& config) {
  KG_ASSIGN_OR_RETURN(const StateFile lock, LockConfig(config));
  KG_ASSIGN_OR_RETURN(const bool is_settled, SettleServerKey(config));
  if (is_settled) return absl::OkStatus();
  return AboutFile(config.certificate(),
                   absl::FailedPreconditionError("it is not for the new key yet"));
}

absl::Status RotateIssuer(const ConfigFolder& config, RotationStep step, ByteView passphrase,
                          const CheckCallers& check_callers) {
  KG_ASSIGN_OR_RETURN(const StateFile lock, LockConfig(config));
  KG_ASSIGN_OR_RETURN(const bool is_due,
                      IsDue(step, config.outgoing_issuer(), config.issuer_key()));
  if (!is_due) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const IssuerKeys keys, IssuerReader(SecretBytes(passphrase)).Read(config));
  KG_RETURN_IF_ERROR(keys.fault);
  if (step == RotationStep::kBegin) return BeginIssuer(config, keys, passphrase);
  KG_RETURN_IF_ERROR(check_callers());
  return step == RotationStep::kSwitch ? SwitchIssuer(config, keys) : FinishIssuer(config, keys);
}

absl::Status RotateAuthority(const ConfigFolder& config, RotationStep step,
                             const AuthorityRotation& rotation, const CheckCallers& check_callers) {
  KG_ASSIGN_OR_RETURN(const StateFile lock, LockConfig(config));
  KG_ASSIGN_OR_RETURN(const bool is_due,
                      IsDue(step, config.outgoing_authority(), config.authority_key()));
  if (is_due && step == RotationStep::kBegin) return BeginAuthority(config, rotation);
  if (is_due && step == RotationStep::kSwitch) {
    KG_RETURN_IF_ERROR(check_callers());
    return SwitchAuthority(config, rotation.order);
  }
  if (step == RotationStep::kBegin) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const auto old, ReadCertificates(config.outgoing_authority()));
  KG_RETURN_IF_ERROR(CheckHasLeftAuthority(config, old.front().get()));
  if (!is_due) return absl::OkStatus();
  KG_RETURN_IF_ERROR(check_callers());
  KG_RETURN_IF_ERROR(RetireFrom(config, config.authority(), [&](const Certificate& each) {
    return X509_cmp(each.get(), old.front().get()) == 0;
  }));
  return RemoveDurably(config.outgoing_authority());
}

}  // namespace keygrove
