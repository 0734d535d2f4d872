#include "keys/sealing/sealed_file.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "base/crypto/sha256.h"
#include "base/format_version.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "keygrove/v1/key_file.pb.h"
#include "keys/sealing/seal.h"
#include "keys/sealing/statement_tree.h"

namespace keygrove {
namespace {

// The issuer signs the statement itself, or the root of a tree of them.
constexpr uint32_t kVersionAlone = 2;
constexpr uint32_t kVersionInTree = 3;

std::string ContextOf(uint32_t version) { return absl::StrCat("keygrove sealed key ", version); }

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

Bytes WhatIsSigned(const SealedFile& sealed) {
  const std::string statement = Statement(sealed);
  if (sealed.version != kVersionInTree) return ToBytes(AsBytes(statement));
  return ToBytes(StatementTree::RootFrom(StatementTree::LeafOf(statement), sealed.path));
}

Bytes EncodeTrailer(const SealedFile& sealed) {
  const Origin& origin = *sealed.origin;
  v1::SealedTrailer trailer;
  trailer.set_version(sealed.version);
  trailer.set_recipient(origin.recipient);
  trailer.set_public_key(AsText(origin.public_key));
  trailer.set_suffix(origin.suffix);
  trailer.set_caller(origin.caller);
  trailer.mutable_holders()->Assign(origin.holders.begin(), origin.holders.end());
  trailer.set_portable(origin.portable);
  trailer.set_issuer(sealed.issuer);
  trailer.set_signature(sealed.signature);
  trailer.set_path(AsText(sealed.path));
  return ToBytes(OctetString(AsBytes(trailer.SerializeAsString())).Reveal());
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
  if (string == nullptr || !trailer.ParseFromArray(string->data, string->length) ||
      trailer.path().size() % sizeof(Sha256Digest) != 0) {
    return Refused("its trailer is damaged");
  }
  if (trailer.version() == 0 || trailer.version() > kVersionInTree) return UnknownFormat();
  return trailer;
}

}  // namespace

std::vector<std::string> HoldersOf(std::vector<std::string> recipients, bool caller_has_seeds) {
  std::ranges::sort(recipients);
  recipients.erase(std::ranges::unique(recipients).begin(), recipients.end());
  if (caller_has_seeds) recipients.emplace_back(kCallerHasSeeds);
  return recipients;
}

absl::StatusOr<std::vector<Bytes>> MakeTrailers(absl::Span<const EnvelopeAndOrigin> files,
                                                const std::optional<KeyPair>& issuer, int threads) {
  if (files.empty()) return std::vector<Bytes>();
  const bool in_tree = issuer.has_value() && files.size() > 1;
  const uint32_t version = in_tree ? kVersionInTree : kVersionAlone;
  const std::string name = issuer.has_value() ? issuer->public_half().fingerprint() : "";
  Bytes signature;
  const auto file = [&](size_t i) -> SealedFile {
    return {files[i].envelope, files[i].origin, std::string(AsText(signature)), name, version};
  };
  std::optional<StatementTree> tree;
  if (in_tree) {
    const auto leaf = [&](size_t i) -> absl::StatusOr<Sha256Digest> {
      return StatementTree::LeafOf(Statement(file(i)));
    };
    KG_ASSIGN_OR_RETURN(std::vector<Sha256Digest> leaves,
                        ParallelMap<Sha256Digest>(Stage::kSeal, files.size(), leaf, threads));
    tree.emplace(std::move(leaves));
  }
  const auto with_path = [&](size_t i) {
    SealedFile sealed = file(i);
    if (tree.has_value()) sealed.path = tree->PathOf(i);
    return sealed;
  };
  if (issuer.has_value()) {
    KG_ASSIGN_OR_RETURN(signature, issuer->Sign(ContextOf(version), WhatIsSigned(with_path(0))));
  }
  const auto encode = [&](size_t i) -> absl::StatusOr<Bytes> {
    return EncodeTrailer(with_path(i));
  };
  return ParallelMap<Bytes>(Stage::kSeal, files.size(), encode, threads);
}

absl::StatusOr<Bytes> MakeTrailer(const Origin& origin, ByteView envelope,
                                  const std::optional<KeyPair>& issuer) {
  KG_ASSIGN_OR_RETURN(std::vector<Bytes> trailers, MakeTrailers({{envelope, origin}}, issuer));
  return std::move(trailers.front());
}

absl::StatusOr<uint64_t> SealingOverhead(const PublicHalf& recipient, size_t public_key_size,
                                         size_t signature_size, uint64_t files, size_t holders) {
  constexpr uint64_t kUsuallySignedAtOnce = 256;
  const Bytes content(1000);
  KG_ASSIGN_OR_RETURN(const Sealer sealer, Sealer::For(recipient));
  KG_ASSIGN_OR_RETURN(const Bytes envelope, sealer.Seal(content));
  const std::string& fingerprint = recipient.fingerprint();
  const Origin origin = {fingerprint, Bytes(public_key_size), ".key", "a caller",
                         std::vector(holders, fingerprint)};
  KG_ASSIGN_OR_RETURN(const Bytes trailer, MakeTrailer(origin, envelope, std::nullopt));
  const size_t path = sizeof(Sha256Digest) *
                      std::bit_width(std::clamp<uint64_t>(files, 1, kUsuallySignedAtOnce) - 1);
  const size_t signing = signature_size > 0 ? signature_size + fingerprint.size() + path : 0;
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
  sealed.path = ToBytes(AsBytes(trailer.path()));
  sealed.origin->caller = trailer.caller();
  sealed.origin->holders.assign(trailer.holders().begin(), trailer.holders().end());
  return sealed;
}

absl::StatusOr<std::string> CheckOrigin(const SealedFile& sealed, const Trust& trust) {
  if (trust.takes_anyone()) return "";
  if (sealed.signature.empty()) return trust.Accepts("");
  const bool names_issuer = sealed.version > 1;
  if (names_issuer) KG_RETURN_IF_ERROR(trust.Accepts(sealed.issuer));
  const Bytes signed_bytes = WhatIsSigned(sealed);
  for (const PublicHalf& issuer : trust.issuers()) {
    if (names_issuer && issuer.fingerprint() != sealed.issuer) continue;
    if (issuer.Verifies(ContextOf(sealed.version), signed_bytes, AsBytes(sealed.signature))) {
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
