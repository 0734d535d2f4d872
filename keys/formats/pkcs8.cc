#include "keys/formats/pkcs8.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "base/crypto/openssl.h"
#include "base/crypto/pem_text.h"
#include "base/files/passphrase_file.h"
#include "base/status_macros.h"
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

// The object in DER, or in the first PEM block that has the label.
template <auto kFree, class T>
Owned<T, kFree> FromDerOrPem(T* (*decode)(T**, const unsigned char**,
                                          long),  // NOLINT(google-runtime-int)
                             const char* label, ByteView file) {
  Owned<T, kFree> object = FromDer<kFree>(decode, file);
  const absl::StatusOr<SecretBytes> text = PemText(file);
  uint8_t* der = nullptr;
  long size = 0;  // NOLINT(google-runtime-int)
  const auto ask_no_one = [](char*, int, int, void*) { return -1; };
  if (object == nullptr && text.ok() &&
      PEM_bytes_read_bio_secmem(&der, &size, nullptr, label, ReaderOf(text->Reveal()).get(),
                                ask_no_one, nullptr) == 1) {
    object = FromDer<kFree>(decode, {der, static_cast<size_t>(size)});
    OPENSSL_secure_clear_free(der, size);
  }
  ERR_clear_error();
  return object;
}

PrivateKeyInfo DecodePrivateKeyInfo(ByteView file) {
  return FromDerOrPem<PKCS8_PRIV_KEY_INFO_free>(d2i_PKCS8_PRIV_KEY_INFO, PEM_STRING_PKCS8INF, file);
}

Owned<X509_SIG, X509_SIG_free> DecodeEncryptedInfo(ByteView file) {
  return FromDerOrPem<X509_SIG_free>(d2i_X509_SIG, PEM_STRING_PKCS8, file);
}

absl::StatusOr<PrivateKeyInfo> OpenPrivateKeyInfo(ByteView file, const Passphrase* passphrase) {
  PrivateKeyInfo info = DecodePrivateKeyInfo(file);
  const auto encrypted = info == nullptr ? DecodeEncryptedInfo(file) : nullptr;
  if (info == nullptr && encrypted == nullptr) return Refused("this is no private key in PKCS#8");
  KG_RETURN_IF_ERROR(CheckPassphraseFits(encrypted != nullptr, passphrase != nullptr));
  if (passphrase == nullptr) return info;
  const std::string_view text = AsText(passphrase->text().Reveal());
  info.reset(PKCS8_decrypt(encrypted.get(), text.data(), static_cast<int>(text.size())));
  if (info != nullptr) return info;
  return Refused(absl::StrCat("the passphrase is wrong, or the key is damaged",
                              HintForWrongPassphrase(AsBytes(text))));
}

absl::StatusOr<Pkcs8Key> SlhDsaKeyIn(const PKCS8_PRIV_KEY_INFO& info) {
  const ASN1_OBJECT* algorithm = nullptr;
  const uint8_t* data = nullptr;
  int size = 0;
  PKCS8_pkey_get0(&algorithm, &data, &size, nullptr, &info);
  const std::optional<IdentifiedSet> identified = SetWithIdentifier(DottedIdentifier(algorithm));
  if (!identified.has_value()) {
    return Refused(
        "this is not a Keygrove private key file, and of the keys in PKCS#8 only those of SLH-DSA "
        "sign as they are");
  }
  const ParameterSet& set = *identified->set;
  const size_t n = set.top().leaf.n;
  ByteView bytes(data, size);
  // Bouncy Castle up to 1.79 wraps the key once more.
  const auto inner = bytes.size() == 4 * n ? nullptr : LoneString(bytes);
  if (inner != nullptr) bytes = ByteView(inner->data, inner->length);
  if (bytes.size() != 4 * n) {
    return Refused(absl::StrCat("its key has ", bytes.size(), " bytes, but a private key of ",
                                set.name, " has ", 4 * n));
  }
  return Pkcs8Key{set,
                  SecretBytes(bytes.first(3 * n)),
                  {set.top(), set.levels.size(), ToBytes(bytes.subspan(2 * n, n)),
                   NodeFrom(bytes.last(n)), identified->mode}};
}

}  // namespace

constexpr KeyFormat kPkcs8Format = {
    "the pkcs8 format", {Scheme::kSlhDsa}, &PlanPkcs8, &EncodePkcs8<KeyMode::kPure>};
constexpr KeyFormat kPrehashPkcs8Format = {
    "the prehash-pkcs8 format", {Scheme::kSlhDsa}, &PlanPkcs8, &EncodePkcs8<KeyMode::kPrehash>};

bool IsPkcs8(ByteView file) {
  return DecodePrivateKeyInfo(file) != nullptr || DecodeEncryptedInfo(file) != nullptr;
}

absl::StatusOr<Pkcs8Key> DecodePkcs8Key(ByteView file, const Passphrase* passphrase) {
  KG_ASSIGN_OR_RETURN(const PrivateKeyInfo info, OpenPrivateKeyInfo(file, passphrase));
  return SlhDsaKeyIn(*info);
}

std::optional<ForeignKey> FromPkcs8(ByteView file) {
  const PrivateKeyInfo info = DecodePrivateKeyInfo(file);
  const ASN1_OBJECT* algorithm = nullptr;
  const uint8_t* data = nullptr;
  int size = 0;
  if (info == nullptr || PKCS8_pkey_get0(&algorithm, &data, &size, nullptr, info.get()) != 1) {
    return std::nullopt;
  }
  const std::string identifier = DottedIdentifier(algorithm);
  if (const absl::StatusOr<Pkcs8Key> found = SlhDsaKeyIn(*info); found.ok()) {
    const bool is_pure = found->public_key.mode == KeyMode::kPure;
    ForeignKey key = KeyOfSet(is_pure ? "pkcs8" : "prehash-pkcs8", found->params, 0);
    key.public_key = found->public_key;
    return key;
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
