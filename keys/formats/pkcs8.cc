// SLH-DSA private keys as RFC 9909 has them, in PEM, which OpenSSL 3.5 and later sign with.
#include <string>

#include <openssl/err.h>
#include <openssl/pem.h>
#include "base/crypto/openssl.h"
#include "base/crypto/pem_text.h"
#include "keys/formats/foreign_key.h"
#include "keys/formats/format.h"
#include "keys/formats/parts.h"
#include "keys/public/key_info.h"

namespace keygrove {
namespace {

using PrivateKeyInfo = Owned<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free>;

// SK.seed, SK.prf, PK.seed and PK.root, with no inner OCTET STRING.
template <KeyMode kMode>
std::vector<SecretBytes> EncodePkcs8(const PrivateKey& key,
                                     absl::Span<const NodeMap> /*extra_nodes*/) {
  PublicKey identified = key.public_key;
  identified.mode = kMode;
  const SecretBytes der = Pkcs8(IdentifiersOf(identified).value().identifier,
                                JoinSecret({key.seeds.Reveal(), RootBytes(key)}).Reveal());
  std::string pem = ToPem("PRIVATE KEY", der.Reveal());
  SecretBytes file(AsBytes(pem));
  Wipe(pem);
  return OneFile(std::move(file));
}

absl::StatusOr<FormatPlan> PlanPkcs8(const ParameterSet& params) {
  if (!params.stateless->identifier.empty()) return FormatPlan();
  return CannotHold("the pkcs8 format", params,
                    "the draft has no object identifiers, and the format no count of signatures");
}

std::optional<ForeignKey> SlhDsaKey(const IdentifiedSet& identified, ByteView bytes) {
  const size_t n = identified.set->top().leaf.n;
  if (bytes.size() != 4 * n) return std::nullopt;
  ForeignKey key =
      KeyOfSet(identified.mode == KeyMode::kPure ? "pkcs8" : "prehash-pkcs8", *identified.set, 0);
  SetPublicKey(key, bytes.subspan(2 * n, n), bytes.last(n));
  key.public_key->mode = identified.mode;
  return key;
}

PrivateKeyInfo DecodePrivateKeyInfo(ByteView file) {
  PrivateKeyInfo info = FromDer<PKCS8_PRIV_KEY_INFO_free>(d2i_PKCS8_PRIV_KEY_INFO, file);
  const absl::StatusOr<SecretBytes> text = PemText(file);
  uint8_t* der = nullptr;
  long size = 0;  // NOLINT(google-runtime-int)
  const auto ask_no_one = [](char*, int, int, void*) { return -1; };
  if (info == nullptr && text.ok() &&
      PEM_bytes_read_bio_secmem(&der, &size, nullptr, PEM_STRING_PKCS8INF,
                                ReaderOf(text->Reveal()).get(), ask_no_one, nullptr) == 1) {
    info = FromDer<PKCS8_PRIV_KEY_INFO_free>(d2i_PKCS8_PRIV_KEY_INFO,
                                             {der, static_cast<size_t>(size)});
    OPENSSL_secure_clear_free(der, size);
  }
  ERR_clear_error();
  return info;
}

}  // namespace

constexpr KeyFormat kPkcs8Format = {
    "the pkcs8 format", {Scheme::kSlhDsa}, &PlanPkcs8, &EncodePkcs8<KeyMode::kPure>};
constexpr KeyFormat kPrehashPkcs8Format = {
    "the prehash-pkcs8 format", {Scheme::kSlhDsa}, &PlanPkcs8, &EncodePkcs8<KeyMode::kPrehash>};

std::optional<ForeignKey> FromPkcs8(ByteView file) {
  const PrivateKeyInfo info = DecodePrivateKeyInfo(file);
  const ASN1_OBJECT* algorithm = nullptr;
  const uint8_t* data = nullptr;
  int size = 0;
  if (info == nullptr || PKCS8_pkey_get0(&algorithm, &data, &size, nullptr, info.get()) != 1) {
    return std::nullopt;
  }
  const std::string identifier = DottedIdentifier(algorithm);
  if (const auto identified = SetWithIdentifier(identifier)) {
    return SlhDsaKey(*identified, ByteView(data, size));
  }
  if (identifier == kBotanHssIdentifier) return BotanHss(ByteView(data, size));
  const bool is_lms = identifier == RowOf(Scheme::kLms).aliases.front().identifier;
  const auto inner = FromDer<ASN1_STRING_clear_free>(d2i_ASN1_OCTET_STRING, ByteView(data, size));
  if (inner == nullptr) return is_lms ? CaliptraLms(ByteView(data, size)) : std::nullopt;
  const ByteView bytes(inner->data, inner->length);
  if (is_lms) return BouncyCastleLms(bytes);
  for (const SchemeAlias& alias : RowOf(Scheme::kXmss).aliases) {
    if (identifier == alias.identifier) return BouncyCastleXmss(bytes, alias.name);
    if (identifier == alias.older_identifier && alias.name == "xmss") return BotanXmss(bytes);
  }
  return std::nullopt;
}

}  // namespace keygrove
