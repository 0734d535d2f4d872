#include "keys/public/key_info.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "schemes/slhdsa/prehash.h"
#include "schemes/slhdsa/sets.h"

namespace keygrove {
namespace {

// Of the schemes' aliases, since LMS and HSS share an identifier.
std::vector<std::string_view> NamesWithIdentifier(std::string_view dotted) {
  std::vector<std::string_view> names;
  for (const SchemeRow& row : SchemeTable()) {
    for (const SchemeAlias& alias : row.aliases) {
      for (const char* known : {alias.identifier, alias.older_identifier}) {
        if (known != nullptr && known == dotted) names.push_back(alias.name);
      }
    }
  }
  return names;
}

std::string TextOf(const ASN1_OBJECT* object, bool dotted) {
  std::array<char, 128> text = {};
  OBJ_obj2txt(text.data(), text.size(), object, dotted ? 1 : 0);
  return text.data();
}

// RFC 9909 allows none. Keys with NULL under a pure identifier have always been read.
absl::Status CheckHasNoParameters(const X509_ALGOR& identifier, KeyMode mode) {
  int type = V_ASN1_UNDEF;
  X509_ALGOR_get0(nullptr, &type, nullptr, &identifier);
  if (type == V_ASN1_UNDEF || (type == V_ASN1_NULL && mode == KeyMode::kPure)) {
    return absl::OkStatus();
  }
  return Refused("its key's algorithm identifier has parameters, which RFC 9909 forbids");
}

}  // namespace

Owned<ASN1_STRING, ASN1_STRING_clear_free> LoneString(ByteView der) {
  auto field = FromDer<ASN1_STRING_clear_free>(d2i_ASN1_OCTET_STRING, der);
  if (field != nullptr) return field;
  return FromDer<ASN1_STRING_clear_free>(d2i_ASN1_BIT_STRING, der);
}

std::optional<PublicKey> ParseRawOrInString(const ParameterSet& set, ByteView bytes) {
  const WireRules& wire = WireFor(set.top());
  if (auto key = wire.ParsePublicKeyOf(set, bytes)) return key;
  const auto field = LoneString(bytes);
  if (field == nullptr) return std::nullopt;
  return wire.ParsePublicKeyOf(set, ByteView(field->data, field->length));
}

absl::StatusOr<SchemeAlias> IdentifiersOf(const PublicKey& key) {
  KG_RETURN_IF_ERROR(CheckLeafKind(key.top.leaf));
  if (RowOf(key.top.leaf.scheme).is_experimental) {
    return absl::InvalidArgumentError(absl::StrCat(
        ParamsName(key), " is experimental, and has no object identifier; use its raw key"));
  }
  if (const ParameterSet* set = FindSlhDsaSet(key.top)) {
    if (set->stateless->identifier.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(
          set->name, " is a draft, and has no object identifier yet; use its raw key"));
    }
    const std::string& identifier = key.mode == KeyMode::kPrehash
                                        ? PrehashedSetOf(key.top)->identifier
                                        : set->stateless->identifier;
    return SchemeAlias{SchemeName(key), identifier.c_str()};
  }
  for (const SchemeAlias& alias : RowOf(key.top.leaf.scheme).aliases) {
    if (alias.name == SchemeName(key) && alias.identifier != nullptr) return alias;
  }
  return absl::InvalidArgumentError(
      absl::StrCat(SchemeName(key), " keys have no object identifier"));
}

absl::StatusOr<const char*> IdentifierOf(const PublicKey& key, bool older) {
  KG_ASSIGN_OR_RETURN(const SchemeAlias alias, IdentifiersOf(key));
  if (!older) return alias.identifier;
  if (alias.older_identifier != nullptr) return alias.older_identifier;
  return absl::InvalidArgumentError(absl::StrCat(alias.name, " keys have no older identifier"));
}

std::optional<IdentifiedSet> SetWithIdentifier(std::string_view dotted) {
  for (const ParameterSet& set : SlhDsaSets()) {
    if (!dotted.empty() && set.stateless->identifier == dotted) return {{&set, KeyMode::kPure}};
  }
  const PrehashedSet* pair = FindPrehashedSet(dotted);
  if (pair == nullptr) return std::nullopt;
  return {{pair->set, KeyMode::kPrehash}};
}

std::string DottedIdentifier(const ASN1_OBJECT* object) { return TextOf(object, /*dotted=*/true); }

absl::Status FillKeyInfo(const PublicKey& key, X509_PUBKEY* info, bool older_identifier) {
  KG_ASSIGN_OR_RETURN(const char* identifier, IdentifierOf(key, older_identifier));
  Bytes raw = EncodePublicKey(key);
  if (older_identifier) raw = ToBytes(OctetString(raw).Reveal());
  ASN1_OBJECT* algorithm = OBJ_txt2obj(identifier, /*no_name=*/1);
  auto* bits = static_cast<uint8_t*>(OPENSSL_memdup(raw.data(), raw.size()));
  if (info != nullptr && algorithm != nullptr && bits != nullptr &&
      X509_PUBKEY_set0_param(info, algorithm, V_ASN1_UNDEF, nullptr, bits, raw.size()) == 1) {
    return absl::OkStatus();
  }
  ASN1_OBJECT_free(algorithm);
  OPENSSL_free(bits);
  return OpenSslError("encode a public key");
}

absl::StatusOr<std::vector<PublicKey>> ReadKeyInfo(const X509_PUBKEY& info) {
  ASN1_OBJECT* algorithm = nullptr;
  const uint8_t* data = nullptr;
  int size = 0;
  X509_ALGOR* whole_identifier = nullptr;
  X509_PUBKEY_get0_param(&algorithm, &data, &size, &whole_identifier, &info);
  absl::Status misfit =
      Refused("its key's type codes or length do not fit its algorithm identifier");
  if (const auto identified = SetWithIdentifier(DottedIdentifier(algorithm))) {
    KG_RETURN_IF_ERROR(CheckHasNoParameters(*whole_identifier, identified->mode));
    std::optional<PublicKey> key = ParseRawOrInString(*identified->set, ByteView(data, size));
    if (!key.has_value()) return misfit;
    key->mode = identified->mode;
    return std::vector{*key};
  }
  const std::vector<std::string_view> names = NamesWithIdentifier(DottedIdentifier(algorithm));
  if (names.empty()) {
    return Refused(absl::StrCat("its key is for ", TextOf(algorithm, /*dotted=*/false),
                                ", not for XMSS, LMS or SLH-DSA"));
  }
  ByteView bytes(data, size);
  // A raw key starts with a zero byte, and so is never an OCTET STRING.
  const auto inner = FromDer<ASN1_OCTET_STRING_free>(d2i_ASN1_OCTET_STRING, bytes);
  if (inner != nullptr) bytes = ByteView(inner->data, inner->length);
  for (const PublicKey& key : ParsePublicKey(bytes)) {
    if (std::ranges::count(names, SchemeName(key)) > 0) return std::vector{key};
  }
  return misfit;
}

}  // namespace keygrove
