#include "keys/public/key_info.h"

#include <array>

#include "absl/strings/str_cat.h"

namespace keygrove {
namespace {

struct Identifier {
  const char* dotted;
  std::string_view scheme;
};

// The current ones come first.
constexpr Identifier kIdentifiers[] = {
    {"1.2.840.113549.1.9.16.3.17", "lms"}, {"1.2.840.113549.1.9.16.3.17", "hss"},
    {"1.3.6.1.5.5.7.6.34", "xmss"},        {"1.3.6.1.5.5.7.6.35", "xmssmt"},
    {kOlderXmssIdentifier, "xmss"},        {"0.4.0.127.0.15.1.1.14.0", "xmssmt"},
};

std::string TextOf(const ASN1_OBJECT* object, bool dotted) {
  std::array<char, 128> text = {};
  OBJ_obj2txt(text.data(), text.size(), object, dotted ? 1 : 0);
  return text.data();
}

}  // namespace

const char* IdentifierOf(const PublicKey& key) {
  return std::ranges::find(kIdentifiers, SchemeName(key), &Identifier::scheme)->dotted;
}

absl::Status FillKeyInfo(const PublicKey& key, X509_PUBKEY* info) {
  const Bytes raw = EncodePublicKey(key);
  ASN1_OBJECT* algorithm = OBJ_txt2obj(IdentifierOf(key), /*no_name=*/1);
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
  X509_PUBKEY_get0_param(&algorithm, &data, &size, nullptr, &info);
  const std::string dotted = TextOf(algorithm, /*dotted=*/true);
  if (std::ranges::count(kIdentifiers, dotted, &Identifier::dotted) == 0) {
    return Refused(absl::StrCat("its key is for ", TextOf(algorithm, /*dotted=*/false),
                                ", not for XMSS or LMS"));
  }
  ByteView bytes(data, size);
  // A raw key starts with a zero byte, and so is never an OCTET STRING.
  const auto inner = FromDer<ASN1_OCTET_STRING_free>(d2i_ASN1_OCTET_STRING, bytes);
  if (inner != nullptr) bytes = ByteView(inner->data, inner->length);
  for (const PublicKey& key : ParsePublicKey(bytes)) {
    for (const Identifier& known : kIdentifiers) {
      if (known.dotted == dotted && known.scheme == SchemeName(key)) return std::vector{key};
    }
  }
  return Refused("its key's type codes or length do not fit its algorithm identifier");
}

}  // namespace keygrove
