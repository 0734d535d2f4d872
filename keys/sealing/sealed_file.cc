#include "keys/sealing/sealed_file.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/crypto/sha256.h"
#include "base/format_version.h"
#include "base/status_macros.h"
#include "keygrove/v1/key_file.pb.h"
#include "keys/sealing/seal.h"

namespace keygrove {
namespace {

constexpr uint32_t kVersion = 2;

std::string ContextOf(const SealedFile& sealed) {
  return absl::StrCat("keygrove sealed key ", sealed.version);
}

// Only the last part could hold a newline.
std::string Statement(const SealedFile& sealed) {
  const Origin& origin = *sealed.origin;
  const auto line = [](std::string_view text) { return ToHex(AsBytes(text)) + "\n"; };
  std::string text = absl::StrCat(line(origin.recipient), line(AsText(origin.public_key)),
                                  Sha256Hex(sealed.envelope), "\n");
  if (sealed.version > 1) {
    absl::StrAppend(&text, line(sealed.issuer), line(origin.caller), origin.portable ? 1 : 0, "\n",
                    origin.holders.size(), "\n");
    for (const std::string& holder : origin.holders) text += line(holder);
  }
  return text + origin.suffix;
}

// Zero if the bytes do not start with a whole DER value.
size_t SizeOfFirstValue(ByteView der) {
  const uint8_t* content = der.data();
  long size = 0;  // NOLINT(google-runtime-int)
  int tag = 0;
  int tag_class = 0;
  if (der.empty() ||
      ASN1_get_object(&content, &size, &tag, &tag_class, der.size()) != V_ASN1_CONSTRUCTED) {
    return 0;
  }
  return content - der.data() + size;
}

absl::StatusOr<v1::SealedTrailer> ParseTrailer(ByteView bytes) {
  const auto string = FromDer<ASN1_OCTET_STRING_free>(d2i_ASN1_OCTET_STRING, bytes);
  v1::SealedTrailer trailer;
  if (string == nullptr || !trailer.ParseFromArray(string->data, string->length)) {
    return Refused("its trailer is damaged");
  }
  if (trailer.version() == 0 || trailer.version() > kVersion) return UnknownFormat();
  return trailer;
}

}  // namespace

std::vector<std::string> HoldersOf(std::vector<std::string> recipients, bool caller_has_seeds) {
  std::ranges::sort(recipients);
  recipients.erase(std::ranges::unique(recipients).begin(), recipients.end());
  if (caller_has_seeds) recipients.emplace_back(kCallerHasSeeds);
  return recipients;
}

absl::StatusOr<Bytes> MakeTrailer(const Origin& origin, ByteView envelope,
                                  const std::optional<KeyPair>& issuer) {
  v1::SealedTrailer trailer;
  trailer.set_version(kVersion);
  trailer.set_recipient(origin.recipient);
  trailer.set_public_key(AsText(origin.public_key));
  trailer.set_suffix(origin.suffix);
  trailer.set_caller(origin.caller);
  trailer.mutable_holders()->Assign(origin.holders.begin(), origin.holders.end());
  trailer.set_portable(origin.portable);
  if (issuer.has_value()) {
    const SealedFile sealed = {envelope, origin, "", issuer->public_half().fingerprint(), kVersion};
    KG_ASSIGN_OR_RETURN(const Bytes signature,
                        issuer->Sign(ContextOf(sealed), AsBytes(Statement(sealed))));
    trailer.set_issuer(sealed.issuer);
    trailer.set_signature(AsText(signature));
  }
  return ToBytes(OctetString(AsBytes(trailer.SerializeAsString())).Reveal());
}

absl::StatusOr<uint64_t> SealingOverhead(const PublicHalf& recipient, size_t public_key_size,
                                         size_t signature_size, size_t holders) {
  const Bytes content(1000);
  KG_ASSIGN_OR_RETURN(const Sealer sealer, Sealer::For(recipient));
  KG_ASSIGN_OR_RETURN(const Bytes envelope, sealer.Seal(content));
  const std::string& fingerprint = recipient.fingerprint();
  const Origin origin = {fingerprint, Bytes(public_key_size), ".key", "a caller",
                         std::vector(holders, fingerprint)};
  KG_ASSIGN_OR_RETURN(const Bytes trailer, MakeTrailer(origin, envelope, std::nullopt));
  const size_t signing = signature_size > 0 ? signature_size + fingerprint.size() : 0;
  return envelope.size() - content.size() + trailer.size() + signing;
}

bool LooksLikeSealedFile(ByteView file) { return IsEnvelope(file.first(SizeOfFirstValue(file))); }

absl::StatusOr<SealedFile> ParseSealedFile(ByteView file) {
  SealedFile sealed = {file.first(SizeOfFirstValue(file)), std::nullopt, ""};
  if (sealed.envelope.empty()) return Refused("this is not a sealed key, or it is truncated");
  if (sealed.envelope.size() == file.size()) return sealed;
  KG_ASSIGN_OR_RETURN(const v1::SealedTrailer trailer,
                      ParseTrailer(file.subspan(sealed.envelope.size())));
  sealed.origin = {trailer.recipient(), ToBytes(AsBytes(trailer.public_key())), trailer.suffix()};
  sealed.signature = trailer.signature();
  sealed.version = trailer.version();
  sealed.origin->portable = sealed.version == 1 || trailer.portable();
  // No signature of version 1 covers the other fields.
  if (sealed.version == 1) return sealed;
  sealed.issuer = trailer.issuer();
  sealed.origin->caller = trailer.caller();
  sealed.origin->holders.assign(trailer.holders().begin(), trailer.holders().end());
  return sealed;
}

absl::StatusOr<std::string> CheckOrigin(const SealedFile& sealed, const Trust& trust) {
  if (trust.takes_anyone()) return "";
  if (sealed.signature.empty()) return trust.Accepts("");
  const bool names_issuer = sealed.version > 1;
  if (names_issuer) KG_RETURN_IF_ERROR(trust.Accepts(sealed.issuer));
  const std::string statement = Statement(sealed);
  for (const PublicHalf& issuer : trust.issuers()) {
    if (names_issuer && issuer.fingerprint() != sealed.issuer) continue;
    if (issuer.Verifies(ContextOf(sealed), AsBytes(statement), AsBytes(sealed.signature))) {
      return issuer.fingerprint();
    }
  }
  constexpr std::string_view kCause = "the trusted key has not signed it, or it was changed since";
  return names_issuer ? absl::DataLossError(kCause) : trust.Refusal(kCause);
}

absl::StatusOr<OpenedFile> OpenSealedFile(ByteView file, const KeyPair& recipient,
                                          const Trust& trust) {
  KG_ASSIGN_OR_RETURN(const SealedFile sealed, ParseSealedFile(file));
  KG_ASSIGN_OR_RETURN(std::string issuer, CheckOrigin(sealed, trust));
  const std::optional<Origin>& origin = sealed.origin;
  if (origin.has_value() && origin->recipient != recipient.public_half().fingerprint()) {
    return Refused("it is sealed to another recipient");
  }
  KG_ASSIGN_OR_RETURN(SecretBytes content, Unseal(recipient, sealed.envelope));
  return OpenedFile{std::move(content), origin, std::move(issuer)};
}

}  // namespace keygrove
