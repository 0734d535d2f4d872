#include "service/authority/revoking.h"

#include <openssl/x509v3.h>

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
#include "service/access/lineage.h"
#include "service/access/revocation_list.h"
#include "service/access/revoked.h"
#include "service/access/serial_number.h"
#include "service/authority/issued.h"

namespace keygrove {
namespace {

// The copies only add to what a name revokes.
struct Copies {
  std::set<std::string> serials;
  absl::Time latest_start = absl::InfinitePast();
  absl::Status passed_over;  // The first that might have been one of them.
};

absl::StatusOr<Copies> CopiesIssuedTo(const ConfigFolder& config, std::string_view name) {
  KG_ASSIGN_OR_RETURN(const Issued issued, Issued::Open(config));
  Copies copies;
  copies.passed_over = issued.ForEach([&](const Certificate& copy) {
    if (CallerNameOf(copy.get()).value_or("") != name) return;
    copies.serials.insert(SerialOf(copy.get()));
    copies.latest_start = std::max(copies.latest_start, StartOf(copy.get()));
  });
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
  const X509_NAME* issuer = X509_get_subject_name(authority.root());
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

absl::StatusOr<std::string> RevokeCertificate(const ConfigFolder& config,
                                              const Authority& authority,
                                              const std::filesystem::path& certificate) {
  KG_ASSIGN_OR_RETURN(const StateFile lock, LockConfig(config));
  KG_ASSIGN_OR_RETURN(const std::vector<Certificate> chain, ReadCertificates(certificate));
  X509* own = chain.front().get();
  KG_ASSIGN_OR_RETURN(const Issued issued, Issued::Open(config));
  KG_RETURN_IF_ERROR(issued.CheckIsOwn(own));
  // A list entry counts only for its own issuer's certificates, and for any lineage.
  if (LineageOf(own).empty() && X509_check_issued(authority.root(), own) != X509_V_OK) {
    return Refused("another authority has issued that certificate, so revoke it there or by name");
  }
  KG_RETURN_IF_ERROR(WriteRevocations(config, authority, {SerialOf(own)}));
  return RevokedSentence(own);
}

absl::StatusOr<std::string> RevokeSerial(const ConfigFolder& config, const Authority& authority,
                                         std::string_view serial) {
  KG_ASSIGN_OR_RETURN(const SerialNumber number, ParseSerialNumber(serial));
  const std::string text = SerialText(number.get());
  KG_ASSIGN_OR_RETURN(const StateFile lock, LockConfig(config));
  KG_ASSIGN_OR_RETURN(const Issued issued, Issued::Open(config));
  KG_RETURN_IF_ERROR(WriteRevocations(config, authority, {text}));
  for (const std::string& first : {text, text.substr(0, kLineageDigits)}) {
    if (const auto copy = issued.Find(first); copy.ok()) return RevokedSentence(copy->get());
  }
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
  KG_ASSIGN_OR_RETURN(const Copies copies, CopiesIssuedTo(config, name));
  const absl::StatusOr<Policy> policy = ReadPolicy(config.policy());
  if (copies.serials.empty() && policy.ok() && !policy->callers.contains(name)) {
    return absl::NotFoundError(absl::StrCat("neither the policy nor ", Shown(config.issued()),
                                            " has a caller \"", Shown(name),
                                            "\"; letter case counts"));
  }
  // This machine's clock may be behind.
  const absl::Time until = std::max({absl::Now(), copies.latest_start, StartOf(authority.root())});
  KG_RETURN_IF_ERROR(WriteRevocations(config, authority, copies.serials, {{name, until}}));
  return absl::StrCat(
      "Revoked every certificate that \"", Shown(name), "\" has had so far, ",
      copies.serials.size(), " of them with a known serial number.",
      copies.passed_over.ok() ? "" : " A copy was passed over: ", copies.passed_over.message());
}

}  // namespace keygrove
