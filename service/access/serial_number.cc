#include "service/access/serial_number.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/files/file_io.h"

namespace keygrove {

absl::StatusOr<SerialNumber> ParseSerialNumber(std::string_view text) {
  // RFC 5280, section 4.1.2.2. A longer number is more likely a fingerprint.
  constexpr int kMostBytes = 20;
  std::string letters = absl::AsciiStrToLower(text);
  std::erase_if(letters, [](char c) { return c == ':' || absl::ascii_isspace(c); });
  const std::string digits(absl::StripPrefix(absl::StripPrefix(letters, "serial="), "0x"));
  BIGNUM* parsed = nullptr;
  if (std::ranges::all_of(digits, absl::ascii_isxdigit)) BN_hex2bn(&parsed, digits.c_str());
  const Owned<BIGNUM, BN_free> number(parsed);
  if (number == nullptr || BN_num_bytes(number.get()) > kMostBytes) {
    return Refused(
        absl::StrCat("\"", Shown(text), "\" is not a serial number of up to 40 hex digits"));
  }
  SerialNumber serial(BN_to_ASN1_INTEGER(number.get(), nullptr));
  if (serial == nullptr) return OpenSslError("encode a serial number");
  return serial;
}

std::string SerialText(const ASN1_INTEGER* serial) {
  return ToHex(ByteView(ASN1_STRING_get0_data(serial), ASN1_STRING_length(serial)));
}

}  // namespace keygrove
