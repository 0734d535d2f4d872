#include "base/crypto/distinguished_name.h"

#include <openssl/err.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "base/text.h"

namespace keygrove {
namespace {

// RFC 4514, section 3, and the slash of OpenSSL's own form.
constexpr std::string_view kEscapable = "\\\"+,;<> #=/";

struct NamePart {
  std::string field;
  std::string_view value;       // As it was written.
  bool joins_previous = false;  // As in "OU=Sales+CN=Smith".
};

size_t FindUnescaped(std::string_view text, std::string_view wanted) {
  for (size_t at = 0; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (absl::StrContains(wanted, text[at])) return at;
  }
  return std::string_view::npos;
}

// OpenSSL knows "CN" and "emailAddress", but RFC 4514 lets "CN" be written in any case.
Owned<ASN1_OBJECT, ASN1_OBJECT_free> FieldNamed(const std::string& field) {
  ASN1_OBJECT* object = OBJ_txt2obj(field.c_str(), /*no_name=*/0);
  for (const std::string& other : {absl::AsciiStrToUpper(field), absl::AsciiStrToLower(field)}) {
    if (object == nullptr) object = OBJ_txt2obj(other.c_str(), /*no_name=*/0);
  }
  ERR_clear_error();
  return Owned<ASN1_OBJECT, ASN1_OBJECT_free>(object);
}

// People leave out escapes, as in "O=Example, Inc." and "O=A+B", so a separator counts only where a
// field follows it.
std::vector<NamePart> SplitName(std::string_view text, char separator) {
  const std::string separators = {separator, '+'};
  std::vector<NamePart> parts;
  for (char before = separator;;) {
    const size_t end = FindUnescaped(text, separators);
    const std::string_view piece = text.substr(0, end);
    const size_t equals = FindUnescaped(piece, "=");
    const std::string field(absl::StripAsciiWhitespace(piece.substr(0, equals)));
    if (equals != std::string_view::npos && (before != '+' || FieldNamed(field) != nullptr)) {
      parts.push_back({field, piece.substr(equals + 1), before == '+'});
    } else if (parts.empty()) {
      parts.push_back({field, piece.substr(piece.size())});
    } else {
      parts.back().value = {parts.back().value.begin(), piece.end()};
    }
    if (end == std::string_view::npos) return parts;
    before = text[end];
    text.remove_prefix(end + 1);
  }
}

// Also drops the blanks around it that are not escaped. A backslash that starts no escape stays.
std::string Unescaped(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  std::string value;
  size_t kept = 0;
  while (!text.empty()) {
    const bool is_blank = absl::ascii_isspace(text[0]);
    std::string byte;
    if (text[0] == '\\' && text.size() > 1 && absl::StrContains(kEscapable, text[1])) {
      value += text[1];
      text.remove_prefix(2);
    } else if (text[0] == '\\' && text.size() > 2 &&
               absl::HexStringToBytes(text.substr(1, 2), &byte)) {
      value += byte;
      text.remove_prefix(3);
    } else {
      value += text[0];
      text.remove_prefix(1);
    }
    if (!is_blank) kept = value.size();
  }
  return value.substr(0, kept);
}

// "#0C024869" is the DER of a string, but "#1 Root" is only text.
std::optional<std::string> EncodedString(std::string_view text) {
  std::string der;
  text = absl::StripAsciiWhitespace(text);
  if (!absl::ConsumePrefix(&text, "#") || !absl::HexStringToBytes(text, &der)) return std::nullopt;
  const auto string = FromDer<ASN1_STRING_free>(d2i_ASN1_PRINTABLE, AsBytes(der));
  uint8_t* utf8 = nullptr;
  const int size = string == nullptr ? -1 : ASN1_STRING_to_UTF8(&utf8, string.get());
  ERR_clear_error();
  if (size < 0) return std::nullopt;
  std::string value(AsText({utf8, static_cast<size_t>(size)}));
  OPENSSL_free(utf8);
  return value;
}

absl::Status AddNamePart(X509_NAME* name, const std::string& field, std::string_view value,
                         bool joins_previous) {
  const auto object = FieldNamed(field);
  if (object != nullptr &&
      X509_NAME_add_entry_by_OBJ(name, object.get(), MBSTRING_UTF8, AsBytes(value).data(),
                                 value.size(), /*loc=*/-1, /*set=*/joins_previous ? -1 : 0) == 1) {
    return absl::OkStatus();
  }
  return Refused(
      absl::StrCat("a certificate's name cannot have ", Shown(field), "=\"",
                   IsUtf8(value) ? Shown(value) : absl::CHexEscape(value),
                   "\": the field is unknown, or its value is empty, too long or not UTF-8"));
}

}  // namespace

absl::StatusOr<DistinguishedName> ParseDistinguishedName(std::string_view text) {
  DistinguishedName name(X509_NAME_new());
  if (name == nullptr) return OpenSslError("allocate");
  if (!absl::StrContains(text, '=')) {
    KG_RETURN_IF_ERROR(AddNamePart(name.get(), "CN", text, /*joins_previous=*/false));
    return name;
  }
  const char separator = absl::ConsumePrefix(&text, "/") ? '/' : ',';
  for (const NamePart& part : SplitName(text, separator)) {
    const std::string value = EncodedString(part.value).value_or(Unescaped(part.value));
    KG_RETURN_IF_ERROR(AddNamePart(name.get(), part.field, value, part.joins_previous));
  }
  return name;
}

}  // namespace keygrove
