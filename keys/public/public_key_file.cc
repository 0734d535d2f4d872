#include "keys/public/public_key_file.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/cause.h"
#include "base/crypto/pem_text.h"
#include "base/status_macros.h"
#include "keys/private/key_file.h"
#include "keys/public/key_info.h"
#include "keys/public/link.h"
#include "keys/public/opentitan_pem.h"
#include "schemes/core/byte_reader.h"
#include "schemes/lms/rules.h"
#include "schemes/lms/sets.h"
#include "schemes/lms/wire.h"
#include "schemes/slhdsa/prehash.h"

namespace keygrove {
namespace {

using Readings = std::vector<PublicKey>;

constexpr size_t kMaxTextSize = 1 << 20;

absl::Status Unrecognised() {
  return Refused(
      "this is no Keygrove private key, and no XMSS, LMS or SLH-DSA public key in raw, hex, DER "
      "or PEM form");
}

// For bytes that nothing else explains. They may be a key of a set that only the user can name.
absl::StatusOr<Readings> DecodeUntagged(ByteView bytes, const std::optional<ParameterSet>& named) {
  if (named.has_value()) {
    if (const auto key = ParseRawOrInString(*named, bytes)) return Readings{*key};
    return Refused(absl::StrCat("this is no public key of ", named->name, ", which has ",
                                WireFor(named->top()).PublicKeySize(*named), " bytes"));
  }
  for (const auto* sets : {&AllParameterSets(), &ExperimentalSets()}) {
    for (const ParameterSet& set : *sets) {
      if (!ParseRawOrInString(set, bytes).has_value()) continue;
      return WithCause(Refused(absl::StrCat("these ", bytes.size(),
                                            " bytes are no XMSS or LMS public key. A raw ",
                                            SchemeName(set), " key does not tell its set")),
                       Cause::kNeedsSet, set.name);
    }
  }
  return Unrecognised();
}

absl::StatusOr<Readings> DecodeDer(ByteView der) {
  if (const auto info = FromDer<X509_PUBKEY_free>(d2i_X509_PUBKEY, der)) {
    KG_ASSIGN_OR_RETURN(Readings readings, ReadKeyInfo(*info));
    KeyMode& mode = readings.front().mode;
    if (mode == KeyMode::kPure) mode = KeyMode::kPresumablyPure;
    return readings;
  }
  if (const auto certificate = FromDer<X509_free>(d2i_X509, der)) {
    return ReadKeyInfo(*X509_get_X509_PUBKEY(certificate.get()));
  }
  if (const auto request = FromDer<X509_REQ_free>(d2i_X509_REQ, der)) {
    return ReadKeyInfo(*X509_REQ_get_X509_PUBKEY(request.get()));
  }
  if (const auto field = LoneString(der)) {
    Readings readings = ParsePublicKey(ByteView(field->data, field->length));
    if (!readings.empty()) return readings;
  }
  return Unrecognised();
}

// Only the first block counts. In a chain, the later ones have the issuers' keys.
absl::StatusOr<Readings> DecodePem(ByteView text) {
  KG_ASSIGN_OR_RETURN(const std::optional<Link> link, LinkIn(text));
  if (link.has_value()) return Readings{link->public_key};
  if (IsOpenTitanPem(text)) {
    KG_ASSIGN_OR_RETURN(const PublicKey key, DecodeOpenTitanPem(text));
    return Readings{key};
  }
  char* label = nullptr;
  char* headers = nullptr;
  uint8_t* der = nullptr;
  long size = 0;  // NOLINT(google-runtime-int)
  if (PEM_read_bio(ReaderOf(text).get(), &label, &headers, &der, &size) != 1) {
    return Refused("its PEM block is damaged");
  }
  absl::StatusOr<Readings> readings = DecodeDer({der, static_cast<size_t>(size)});
  OPENSSL_free(label);
  OPENSSL_free(headers);
  OPENSSL_clear_free(der, size);
  ERR_clear_error();
  return readings;
}

// As pyhsslms and NXP's SPSDK store one: two types, SEED, I and the index. With n = 24 it has the
// size of an XMSS public key, of which about one in 2^30 starts in this way.
bool LooksLikeLmsPrivateKey(ByteView bytes) {
  ByteReader reader(bytes);
  const uint32_t tree_type = reader.TakeU32();
  const ParameterSet* set = FindLmsTypes(tree_type, reader.TakeU32());
  return set != nullptr && std::cmp_equal(reader.left(), set->top().leaf.n + kLmsIdSize + 4);
}

absl::StatusOr<Readings> DecodeBinary(ByteView bytes, const std::optional<ParameterSet>& named) {
  if (!named.has_value() && LooksLikeLmsPrivateKey(bytes)) {
    return Refused(
        "this looks like a private LMS key of pyhsslms or SPSDK, where a public key is needed");
  }
  Readings raw = ParsePublicKey(bytes);
  return raw.empty() ? DecodeDer(bytes) : raw;
}

// It also takes the initializer of one C array.
std::optional<std::string> FromLooseHex(std::string_view text) {
  if (const size_t open = text.find('{'), close = text.rfind('}');
      open < close && close != std::string_view::npos) {
    text = text.substr(open + 1, close - open - 1);
  }
  std::string digits = absl::StrReplaceAll(text, {{"0x", ""}, {"0X", ""}, {":", ""}, {",", ""}});
  std::erase_if(digits, absl::ascii_isspace);
  std::string bytes;
  if (!absl::HexStringToBytes(digits, &bytes)) return std::nullopt;
  return bytes;
}

absl::StatusOr<Readings> DecodeAnyForm(ByteView file, const std::optional<ParameterSet>& named) {
  if (LooksLikeKeyFile(file)) {
    KG_ASSIGN_OR_RETURN(const StoredKey stored, DecodeKeyFile(file));
    return Readings{stored.key.public_key};
  }
  if (file.size() > kMaxTextSize) return Unrecognised();
  absl::StatusOr<Readings> binary = DecodeBinary(file, named);
  if (binary.status() != Unrecognised()) return binary;
  const absl::StatusOr<SecretBytes> text = PemText(file);
  if (!text.ok()) {
    binary = DecodeUntagged(file, named);
    if (binary.status() != Unrecognised()) return binary;
    return Refused(
        absl::StrCat(Unrecognised().message(), "; if it is text, ", text.status().message()));
  }
  if (CountPemBlocks(text->Reveal()) > 0) return DecodePem(text->Reveal());
  const std::optional<std::string> bytes = FromLooseHex(AsText(text->Reveal()));
  if (!bytes.has_value()) return DecodeUntagged(file, named);
  binary = DecodeBinary(AsBytes(*bytes), named);
  return binary.status() == Unrecognised() ? DecodeUntagged(AsBytes(*bytes), named) : binary;
}

absl::StatusOr<ParameterSet> SetNamedIn(std::string_view params) {
  const PrehashedSet* pair = FindPrehashedSet(params);
  return pair != nullptr ? *pair->set : FindParameterSet(params);
}

}  // namespace

absl::StatusOr<Readings> DecodePublicKeyFile(ByteView file, std::string_view scheme,
                                             std::string_view params) {
  std::optional<ParameterSet> named;
  if (!params.empty()) {
    KG_ASSIGN_OR_RETURN(named, SetNamedIn(params));
  }
  KG_ASSIGN_OR_RETURN(Readings readings, DecodeAnyForm(file, named));
  return KeepScheme(std::move(readings), scheme, params);
}

bool HoldsBareKey(ByteView file, const PublicKey& key) {
  if (SchemeName(key) != "lms") return false;
  const Bytes bare = ToBytes(WithoutHssCount(EncodePublicKey(key)));
  if (file == bare) return true;
  const absl::StatusOr<SecretBytes> text = PemText(file);
  return text.ok() && FromLooseHex(AsText(text->Reveal())) == AsText(bare);
}

absl::StatusOr<Readings> KeepScheme(Readings readings, std::string_view scheme,
                                    std::string_view params) {
  const PublicKey found = readings.front();
  std::erase_if(readings, [&](const PublicKey& key) {
    return !scheme.empty() && SchemeName(key) != scheme &&
           (scheme != "hss" || SchemeName(key) != "lms");
  });
  if (readings.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("this is an ", SchemeName(found), " key, not ", scheme));
  }
  if (params.empty()) return readings;
  KG_ASSIGN_OR_RETURN(const ParameterSet named, SetNamedIn(params));
  std::erase_if(readings, [&](const PublicKey& key) {
    return key.top != named.top() || key.levels != named.levels.size();
  });
  if (readings.empty()) {
    return absl::InvalidArgumentError(absl::StrCat("this is an ", SchemeName(found), " key of ",
                                                   ParamsName(found), ", not of ", named.name));
  }
  if (const PrehashedSet* pair = FindPrehashedSet(params)) {
    KG_ASSIGN_OR_RETURN(readings.front(), AsPrehashKey(readings.front(), pair->hash->name));
  }
  return readings;
}

absl::StatusOr<PublicKey> SoleReading(const Readings& readings) {
  if (readings.size() == 1) return readings.front();
  return WithCause(absl::InvalidArgumentError(absl::StrCat("these raw bytes could be ",
                                                           ParamsName(readings.front()), " or ",
                                                           ParamsName(readings.back()))),
                   Cause::kNeedsScheme);
}

}  // namespace keygrove
