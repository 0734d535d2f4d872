#include "service/authority/revoking.h"

#include <optional>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/files/staged_file.h"
#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "service/access/access_files.h"
#include "service/access/identity.h"
#include "service/access/revocation_list.h"
#include "service/access/revoked.h"
#include "service/access/serial_number.h"

namespace keygrove {
namespace {

constexpr std::string_view kIssuedSuffix = ".crt";

std::filesystem::path IssuedPath(const ConfigFolder& config, std::string_view serial) {
  return config.issued() / absl::StrCat(serial, kIssuedSuffix);
}

// The policy's lock keeps two commands from losing each other's entries.
absl::StatusOr<StateFile> LockConfig(const ConfigFolder& config) {
  return StateFile::Open(config.policy(), nullptr);
}

absl::StatusOr<std::set<std::string>> SerialsIssuedTo(const ConfigFolder& config,
                                                      const Authority& authority,
                                                      std::string_view name) {
  std::set<std::string> serials;
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(config.issued()));
  if (!exists) return serials;
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(config.issued()));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> files, folder.List());
  for (const std::string& file : files) {
    if (file.starts_with('.') || !file.ends_with(kIssuedSuffix)) continue;
    KG_ASSIGN_OR_RETURN(const auto chain, ReadCertificates(config.issued() / file));
    X509* certificate = chain.front().get();
    KG_ASSIGN_OR_RETURN(const std::string holder, CallerNameOf(certificate));
    // The copy may be from an authority that has since been replaced.
    if (holder == name && authority.CheckHasIssued(certificate).ok())
      serials.insert(SerialOf(certificate));
  }
  return serials;
}

// The new list also gets back the entries of one that was lost.
absl::Status WriteRevocations(const ConfigFolder& config, const Authority& authority,
                              std::set<std::string> serials,
                              const std::optional<std::string>& name = std::nullopt) {
  KG_ASSIGN_OR_RETURN(const auto lists, ReadRevocationLists(config.revocations()));
  KG_ASSIGN_OR_RETURN(RevokedSet revoked, RevokedSet::Read(config.revoked()));
  const X509_NAME* issuer = X509_get_subject_name(authority.identity().chain.front().get());
  std::ranges::move(revoked.SerialsOf(issuer), std::inserter(serials, serials.end()));
  KG_ASSIGN_OR_RETURN(const std::string pem,
                      ExtendRevocationLists(authority.identity(), lists, serials));
  KG_ASSIGN_OR_RETURN(const auto new_lists, ParseRevocationLists(AsBytes(pem)));
  revoked.Add(new_lists);
  if (name.has_value()) revoked.AddName(*name, absl::Now());
  KG_RETURN_IF_ERROR(ReplaceFile(config.revocations(), AsBytes(pem), 0644));
  return revoked.Write(config.revoked());
}

std::string RevokedSentence(const X509* certificate) {
  return absl::StrCat("Revoked the certificate ", SerialOf(certificate), " of \"",
                      Shown(CallerNameOf(certificate).value_or("")), "\".");
}

}  // namespace

absl::Status NoteIssued(const ConfigFolder& config, const Certificate& certificate) {
  KG_RETURN_IF_ERROR(Folder::Create(config.issued()).status());
  return WriteNewFile(IssuedPath(config, SerialOf(certificate.get())),
                      AsBytes(PemOf({&certificate, 1})), 0644);
}

absl::StatusOr<std::string> RevokeCertificate(const ConfigFolder& config,
                                              const Authority& authority,
                                              const std::filesystem::path& certificate) {
  KG_ASSIGN_OR_RETURN(const StateFile lock, LockConfig(config));
  KG_ASSIGN_OR_RETURN(const std::vector<Certificate> chain, ReadCertificates(certificate));
  X509* own = chain.front().get();
  KG_RETURN_IF_ERROR(authority.CheckHasIssued(own));
  KG_RETURN_IF_ERROR(WriteRevocations(config, authority, {SerialOf(own)}));
  return RevokedSentence(own);
}

absl::StatusOr<std::string> RevokeSerial(const ConfigFolder& config, const Authority& authority,
                                         std::string_view serial) {
  KG_ASSIGN_OR_RETURN(const SerialNumber number, ParseSerialNumber(serial));
  const std::string text = SerialText(number.get());
  KG_ASSIGN_OR_RETURN(const bool has_copy, Exists(IssuedPath(config, text)));
  if (has_copy) return RevokeCertificate(config, authority, IssuedPath(config, text));
  KG_ASSIGN_OR_RETURN(const StateFile lock, LockConfig(config));
  KG_RETURN_IF_ERROR(WriteRevocations(config, authority, {text}));
  return absl::StrCat("Revoked the serial number ", text, ". ", Shown(config.issued()),
                      " has no such certificate, so check the number. Certificates from before "
                      "that folder was made have no copy there.");
}

absl::StatusOr<std::string> RevokeName(const ConfigFolder& config, const Authority& authority,
                                       const std::string& name) {
  if (name == kLocalCaller) {
    return absl::InvalidArgumentError(
        absl::StrCat(kLocalCaller, " has no certificate; delete its table from the policy"));
  }
  KG_ASSIGN_OR_RETURN(const StateFile lock, LockConfig(config));
  KG_ASSIGN_OR_RETURN(const std::set<std::string> serials,
                      SerialsIssuedTo(config, authority, name));
  if (serials.empty()) {
    KG_ASSIGN_OR_RETURN(const Policy policy, ReadPolicy(config.policy()));
    if (!policy.callers.contains(name)) {
      return absl::NotFoundError(absl::StrCat("neither the policy nor ", Shown(config.issued()),
                                              " has a caller \"", Shown(name),
                                              "\"; letter case counts"));
    }
  }
  KG_RETURN_IF_ERROR(WriteRevocations(config, authority, serials, name));
  return absl::StrCat("Revoked every certificate that \"", Shown(name), "\" has had so far, ",
                      serials.size(), " of them with a known serial number.");
}

}  // namespace keygrove
