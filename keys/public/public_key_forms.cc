#include "keys/public/public_key_forms.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "keys/public/key_info.h"
#include "keys/public/opentitan_pem.h"
#include "schemes/lms/wire.h"

namespace keygrove {
namespace {

bool IsCName(std::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name.front()) &&
         std::ranges::all_of(name, [](char c) { return c == '_' || absl::ascii_isalnum(c); });
}

std::string AsCArray(const PublicKey& key, ByteView bytes, std::string_view symbol) {
  std::string text = absl::StrCat("/* ", SchemeName(key), " public key: ", ParamsName(key),
                                  " */\n/* fingerprint: ", Fingerprint(EncodePublicKey(key)),
                                  " */\nconst unsigned char ", symbol, "[", bytes.size(), "] = {");
  for (size_t i = 0; i < bytes.size(); ++i) {
    absl::StrAppendFormat(&text, "%s0x%02x,", i % 12 == 0 ? "\n    " : " ", bytes[i]);
  }
  return text + "\n};\n";
}

}  // namespace

const std::vector<std::string>& PublicKeyForms() {
  static const auto* const kForms =
      new std::vector<std::string>{"raw", "bare", "hss", "hex", "der", "pem", "c", "opentitan"};
  return *kForms;
}

absl::StatusOr<Bytes> EncodePublicKeyAs(const PublicKey& key, std::string_view form,
                                        const PublicKeyStyle& style) {
  KG_RETURN_IF_ERROR(CheckLeafKind(key.top.leaf));
  if (style.older_identifier && form != "der" && form != "pem") {
    return absl::InvalidArgumentError("only the forms der and pem hold an identifier");
  }
  if (!IsCName(style.symbol)) {
    return absl::InvalidArgumentError("a name in C has letters, digits and _, and no digit first");
  }
  if (form == "opentitan") return EncodeOpenTitanPem(key);
  Bytes raw = EncodePublicKey(key);
  if (form == "hss") {
    if (key.top.leaf.scheme == Scheme::kLms) return raw;
    return absl::InvalidArgumentError(absl::StrCat("an ", SchemeName(key), " key has no HSS form"));
  }
  if (form == "bare" || style.bare) {
    if (SchemeName(key) != "lms") {
      return absl::InvalidArgumentError(absl::StrCat(
          "only a single LMS tree has a bare form, and this is an ", SchemeName(key), " key"));
    }
    raw = ToBytes(WithoutHssCount(raw));
  }
  if (form == "raw" || form == "bare") return raw;
  if (form == "hex") return ToBytes(AsBytes(ToHex(raw) + "\n"));
  if (form == "c") return ToBytes(AsBytes(AsCArray(key, raw, style.symbol)));
  const Owned<X509_PUBKEY, X509_PUBKEY_free> info(X509_PUBKEY_new());
  KG_RETURN_IF_ERROR(FillKeyInfo(key, info.get(), style.older_identifier));
  Bytes der = ToDer(i2d_X509_PUBKEY, info.get());
  if (form == "der") return der;
  if (form == "pem") return ToBytes(AsBytes(ToPem("PUBLIC KEY", der)));
  return absl::InvalidArgumentError("there is no such form of public key");
}

}  // namespace keygrove
