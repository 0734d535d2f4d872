#include "keys/sealing/trust.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/cause.h"
#include "base/crypto/pem_text.h"
#include "base/environment.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr size_t kLargestListOfIssuers = 4 << 20;
constexpr std::string_view kOwnIssuers = "issuers";

absl::StatusOr<std::vector<std::filesystem::path>> FilesOfOwnIssuers() {
  std::vector<std::filesystem::path> files;
  const std::optional<std::filesystem::path> account = AccountFolder();
  if (!account.has_value()) return files;
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(*account / kOwnIssuers));
  if (!exists) return files;
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(*account / kOwnIssuers));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List());
  for (const std::string& name : names) {
    if (name.ends_with(".pub")) files.push_back(folder.path() / name);
  }
  return files;
}

}  // namespace

Trust Trust::Anyone() {
  Trust trust;
  trust.takes_anyone_ = true;
  return trust;
}

Trust Trust::Named(std::vector<PublicHalf> issuers) {
  Trust trust;
  trust.is_named_ = true;
  trust.issuers_ = std::move(issuers);
  return trust;
}

absl::StatusOr<Trust> Trust::Chosen(std::vector<std::string> files,
                                    std::optional<std::string> identity) {
  if (files.empty()) {
    files = absl::StrSplit(FromEnvironment("KEYGROVE_TRUST").value_or(""), ':', absl::SkipEmpty());
  }
  if (files.empty()) {
    if (!identity.has_value()) identity = FromEnvironment("KEYGROVE_IDENTITY");
    if (!identity.has_value()) return Known(std::nullopt);
    return Known(std::filesystem::path(*identity) / kServerIssuerFile);
  }
  std::vector<PublicHalf> issuers;
  for (const std::string& file : files) {
    KG_ASSIGN_OR_RETURN(std::vector<PublicHalf> some, ReadIssuers(file));
    std::ranges::move(some, std::back_inserter(issuers));
  }
  return Named(std::move(issuers));
}

absl::StatusOr<Trust> Trust::Known(const std::optional<std::filesystem::path>& server_issuer) {
  KG_ASSIGN_OR_RETURN(std::vector<std::filesystem::path> files, FilesOfOwnIssuers());
  if (server_issuer.has_value()) {
    KG_ASSIGN_OR_RETURN(const bool exists, Exists(*server_issuer));
    if (exists) files.push_back(*server_issuer);
  }
  Trust trust;
  for (const std::filesystem::path& file : files) {
    KG_ASSIGN_OR_RETURN(std::vector<PublicHalf> issuers, ReadIssuers(file));
    std::ranges::move(issuers, std::back_inserter(trust.issuers_));
  }
  return trust;
}

absl::Status Trust::Accepts(std::string_view fingerprint) const {
  if (takes_anyone_ || std::ranges::count(issuers_, fingerprint, &PublicHalf::fingerprint) > 0) {
    return absl::OkStatus();
  }
  if (fingerprint.empty()) return Refusal("no one has signed it");
  return Refusal(absl::StrCat("another key has signed it: the issuer ", Shown(fingerprint),
                              ", which is not trusted here"));
}

absl::Status Trust::Refusal(std::string_view reason) const {
  if (is_named_) return absl::DataLossError(reason);
  return WithCause(absl::FailedPreconditionError(reason), Cause::kNeedsTrust);
}

absl::StatusOr<std::vector<PublicHalf>> ParseIssuers(ByteView file) {
  std::vector<PublicHalf> issuers;
  const absl::StatusOr<SecretBytes> text = PemText(file);
  if (!text.ok() || CountPemBlocks(text->Reveal()) < 2 || HasPrivateKeyBlock(text->Reveal())) {
    KG_ASSIGN_OR_RETURN(PublicHalf only, PublicHalf::Parse(file, KeyUse::kIssuer));
    return std::vector{std::move(only)};
  }
  constexpr std::string_view kBegin = "-----BEGIN";
  const std::vector<std::string_view> blocks = absl::StrSplit(AsText(text->Reveal()), kBegin);
  for (const std::string_view block : absl::MakeSpan(blocks).subspan(1)) {
    KG_ASSIGN_OR_RETURN(PublicHalf issuer,
                        PublicHalf::Parse(AsBytes(absl::StrCat(kBegin, block)), KeyUse::kIssuer));
    issuers.push_back(std::move(issuer));
  }
  return issuers;
}

absl::StatusOr<std::vector<PublicHalf>> ReadIssuers(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kLargestListOfIssuers));
  absl::StatusOr<std::vector<PublicHalf>> issuers = ParseIssuers(file.Reveal());
  return issuers.ok() ? issuers : AboutFile(path, issuers.status());
}

absl::Status RememberOwnIssuer(const PublicHalf& issuer) {
  const std::optional<std::filesystem::path> account = AccountFolder();
  if (!account.has_value()) return absl::FailedPreconditionError("this account has no home");
  KG_RETURN_IF_ERROR(Folder::Create(*account).status());
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Create(*account / kOwnIssuers));
  const std::string pem = ToPem("PUBLIC KEY", issuer.der());
  return ReplaceFileIn(folder, {issuer.fingerprint() + ".pub", AsBytes(pem), 0644});
}

}  // namespace keygrove
