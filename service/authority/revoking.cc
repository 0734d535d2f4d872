#include "service/authority/revoking.h"

#include <algorithm>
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
  return StateFile::Hold(config.policy());
}

// The copies only add to what a name or a number revokes, so one that cannot be read stops nothing.
absl::StatusOr<Certificate> ReadCopy(const Authority& authority,
                                     const std::filesystem::path& path) {
  KG_RETURN_IF_ERROR(StateFile::CheckIsRegular(path));
  KG_ASSIGN_OR_RETURN(std::vector<Certificate> chain, ReadCertificates(path));
  // It may be from an authority that has since been replaced.
  KG_RETURN_IF_ERROR(authority.CheckHasIssued(chain.front().get()));
  return std::move(chain.front());
}

struct Copies {
  std::set<std::string> serials;
  absl::Time latest_start = absl::InfinitePast();
  absl::Status passed_over;  // The first that might have been one of them.
};

Copies CopiesIssuedTo(const ConfigFolder& config, const Authority& authority,
                      std::string_view name) {
  Copies copies;
  if (!Exists(config.issued()).value_or(true)) return copies;
  const absl::StatusOr<Folder> folder = Folder::Open(config.issued());
  const auto files = folder.ok() ? folder->List() : folder.status();
  copies.passed_over = files.status();
  for (const std::string& file : files.value_or(std::vector<std::string>())) {
    if (file.starts_with('.') || !file.ends_with(kIssuedSuffix)) continue;
    const absl::StatusOr<Certificate> copy = ReadCopy(authority, config.issued() / file);
    copies.passed_over.Update(copy.status());
    if (!copy.ok() || CallerNameOf(copy->get()).value_or("") != name) continue;
    copies.serials.insert(SerialOf(copy->get()));
    copies.latest_start = std::max(copies.latest_start, StartOf(copy->get()));
  }
  return copies;
}

struct RevokedName {
  std::string name;
  absl::Time until;
};

// The new list also gets back the entries of one that was lost.
absl::Status WriteRevocations(const ConfigFolder& config, const Authority& authority,
                              std::set<std::string> serials,
                              const std::optional<RevokedName>& name = std::nullopt) {
  KG_ASSIGN_OR_RETURN(const auto lists, ReadRevocationLists(config.revocations()));
  KG_ASSIGN_OR_RETURN(RevokedSet revoked, RevokedSet::Read(config.revoked()));
  const X509_NAME* issuer = X509_get_subject_name(authority.identity().chain.front().get());
  std::ranges::move(revoked.SerialsOf(issuer), std::inserter(serials, serials.end()));
  KG_ASSIGN_OR_RETURN(const std::string pem,
                      ExtendRevocationLists(authority.identity(), lists, serials));
  KG_ASSIGN_OR_RETURN(const auto new_lists, ParseRevocationLists(AsBytes(pem)));
  revoked.Add(new_lists);
  if (name.has_value()) {
    // A new time also ends the certificates that name the last one.
    const absl::Time next = revoked.NameRevokedUntil(name->name) + absl::Seconds(1);
    revoked.AddName(name->name, std::max(name->until, next));
  }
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
  KG_ASSIGN_OR_RETURN(const StateFile lock, LockConfig(config));
  KG_RETURN_IF_ERROR(WriteRevocations(config, authority, {text}));
  const absl::StatusOr<Certificate> copy = ReadCopy(authority, IssuedPath(config, text));
  if (copy.ok() && SerialOf(copy->get()) == text) return RevokedSentence(copy->get());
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
  const Copies copies = CopiesIssuedTo(config, authority, name);
  const absl::StatusOr<Policy> policy = ReadPolicy(config.policy());
  if (copies.serials.empty() && policy.ok() && !policy->callers.contains(name)) {
    return absl::NotFoundError(absl::StrCat("neither the policy nor ", Shown(config.issued()),
                                            " has a caller \"", Shown(name),
                                            "\"; letter case counts"));
  }
  // This machine's clock may be behind.
  const absl::Time until = std::max(
      {absl::Now(), copies.latest_start, StartOf(authority.identity().chain.front().get())});
  KG_RETURN_IF_ERROR(WriteRevocations(config, authority, copies.serials, {{name, until}}));
  return absl::StrCat(
      "Revoked every certificate that \"", Shown(name), "\" has had so far, ",
      copies.serials.size(), " of them with a known serial number.",
      copies.passed_over.ok() ? "" : " A copy was passed over: ", copies.passed_over.message());
}

}  // namespace keygrove
