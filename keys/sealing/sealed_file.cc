#include "keys/sealing/sealed_file.h"

#include "absl/strings/str_cat.h"
#include "base/crypto/sha256.h"
#include "base/format_version.h"
#include "base/status_macros.h"
#include "keygrove/v1/key_file.pb.h"
#include "keys/sealing/seal.h"

namespace keygrove {
namespace {

constexpr uint32_t kVersion = 1;
constexpr std::string_view kContext = "keygrove sealed key 1";

// Only the last part could hold a newline.
std::string Statement(const Origin& origin, ByteView envelope) {
  return absl::StrCat(ToHex(AsBytes(origin.recipient)), "\n", ToHex(origin.public_key), "\n",
                      Sha256Hex(envelope), "\n", origin.suffix);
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
  if (trailer.version() != kVersion) return UnknownFormat();
  return trailer;
}

}  // namespace

absl::StatusOr<Bytes> MakeTrailer(const Origin& origin, ByteView envelope,
                                  const std::optional<KeyPair>& issuer) {
  v1::SealedTrailer trailer;
  trailer.set_version(kVersion);
  trailer.set_recipient(origin.recipient);
  trailer.set_public_key(AsText(origin.public_key));
  trailer.set_suffix(origin.suffix);
  if (issuer.has_value()) {
    KG_ASSIGN_OR_RETURN(const Bytes signature,
                        issuer->Sign(kContext, AsBytes(Statement(origin, envelope))));
    trailer.set_signature(AsText(signature));
  }
  return ToBytes(OctetString(AsBytes(trailer.SerializeAsString())).Reveal());
}

absl::StatusOr<uint64_t> SealingOverhead(const PublicHalf& recipient, size_t public_key_size,
                                         size_t signature_size) {
  const Bytes content(1000);
  KG_ASSIGN_OR_RETURN(const Sealer sealer, Sealer::For(recipient));
  KG_ASSIGN_OR_RETURN(const Bytes envelope, sealer.Seal(content));
  const Origin origin = {recipient.fingerprint(), Bytes(public_key_size), ".key"};
  KG_ASSIGN_OR_RETURN(const Bytes trailer, MakeTrailer(origin, envelope, std::nullopt));
  return envelope.size() - content.size() + trailer.size() + signature_size;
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
  return sealed;
}

absl::StatusOr<OpenedFile> OpenSealedFile(ByteView file, const KeyPair& recipient,
                                          const std::optional<PublicHalf>& trusted) {
  KG_ASSIGN_OR_RETURN(const SealedFile sealed, ParseSealedFile(file));
  const auto& [envelope, origin, signature] = sealed;
  if (trusted.has_value()) {
    if (signature.empty()) return absl::DataLossError("no one has signed it");
    if (!trusted->Verifies(kContext, AsBytes(Statement(*origin, envelope)), AsBytes(signature))) {
      return absl::DataLossError("the trusted key has not signed it, or it was changed since");
    }
  }
  if (origin.has_value() && origin->recipient != recipient.public_half().fingerprint()) {
    return Refused("it is sealed to another recipient");
  }
  KG_ASSIGN_OR_RETURN(SecretBytes content, Unseal(recipient, envelope));
  return OpenedFile{std::move(content), origin};
}

}  // namespace keygrove
