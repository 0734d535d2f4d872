#include "rpc/anchors.h"

#include <openssl/x509v3.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/crypto/certificates.h"
#include "base/crypto/sha256.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "rpc/identity_folder.h"

namespace keygrove {
namespace {

constexpr std::string_view kNoteStart = "keygrove trust 1 ";

}  // namespace

AnchorList::AnchorList(absl::Span<const Certificate> certificates) {
  for (const Certificate& each : certificates) {
    Add(Anchor{Sha256Hex(ToDer(i2d_X509, each.get())), PemOf({&each, 1})});
  }
}

AnchorList::AnchorList(absl::Span<const PublicHalf> keys) {
  for (const PublicHalf& each : keys)
    Add(Anchor{each.fingerprint(), ToPem("PUBLIC KEY", each.der())});
}

absl::StatusOr<AnchorList> AnchorList::OfAuthorities(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const std::vector<Certificate> certificates, ReadCertificates(path));
  return AnchorList(certificates);
}

absl::StatusOr<AnchorList> AnchorList::OfIssuers(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const std::vector<PublicHalf> keys, ReadIssuers(path));
  return AnchorList(keys);
}

void AnchorList::Add(const Anchor& anchor) {
  if (std::ranges::count(anchors_, anchor.fingerprint, &Anchor::fingerprint) > 0) return;
  anchors_.push_back(anchor);
}

void AnchorList::Add(const AnchorList& more) {
  for (const Anchor& each : more.anchors_) Add(each);
}

void AnchorList::Remove(const Fingerprints& gone) {
  std::erase_if(anchors_, [&](const Anchor& each) { return gone.contains(each.fingerprint); });
}

Fingerprints AnchorList::fingerprints() const {
  Fingerprints all;
  for (const Anchor& each : anchors_) all.insert(each.fingerprint);
  return all;
}

std::string AnchorList::Pem() const {
  std::string pem;
  for (const Anchor& each : anchors_) pem += each.pem;
  return pem;
}

absl::Status AnchorList::Write(const std::filesystem::path& path) const {
  return ReplaceFile(path, AsBytes(Pem()), 0644);
}

absl::StatusOr<Anchors> Anchors::Read(const std::filesystem::path& folder) {
  const IdentityFolder files = {folder};
  Anchors anchors;
  KG_ASSIGN_OR_RETURN(anchors.authorities, AnchorList::OfAuthorities(files.authority()));
  KG_ASSIGN_OR_RETURN(anchors.issuers, AnchorList::OfIssuers(files.issuer()));
  return anchors;
}

Fingerprints Anchors::fingerprints() const {
  Fingerprints all = authorities.fingerprints();
  all.merge(issuers.fingerprints());
  return all;
}

// As a comment, which `openssl x509 -text` shows and no verifier minds.
absl::Status NoteAnchors(X509* draft, const Fingerprints& anchors) {
  return AddExtension(draft, draft, NID_netscape_comment,
                      absl::StrCat(kNoteStart, absl::StrJoin(anchors, " ")));
}

Fingerprints AnchorsNotedIn(const X509* certificate) {
  const Owned<ASN1_IA5STRING, ASN1_IA5STRING_free> comment(static_cast<ASN1_IA5STRING*>(
      X509_get_ext_d2i(certificate, NID_netscape_comment, nullptr, nullptr)));
  if (comment == nullptr) return {};
  std::string_view note = AsText(BytesOf(comment.get()));
  if (!absl::ConsumePrefix(&note, kNoteStart)) return {};
  return absl::StrSplit(note, ' ', absl::SkipEmpty());
}

Bytes StatementOfAnchors(std::string_view nonce, std::string_view authorities,
                         std::string_view issuers) {
  const std::string statement = absl::StrCat(nonce, AsText(Sha256Of(AsBytes(authorities))),
                                             AsText(Sha256Of(AsBytes(issuers))));
  return {statement.begin(), statement.end()};
}

}  // namespace keygrove
