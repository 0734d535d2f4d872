#include "base/crypto/pem_text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "base/text.h"

namespace keygrove {

size_t CountPemBlocks(ByteView text) {
  constexpr std::string_view kBegin = "-----BEGIN";
  size_t count = 0;
  for (size_t at = 0; (at = AsText(text).find(kBegin, at)) != std::string_view::npos; ++at) ++count;
  return count;
}

bool HasPrivateKeyBlock(ByteView text) {
  return absl::StrContains(AsText(text), "PRIVATE KEY-----");
}

absl::StatusOr<SecretBytes> PemText(ByteView file) {
  KG_ASSIGN_OR_RETURN(const SecretBytes text, ToUtf8(file));
  SecretBytes without_zeros(file.size());
  std::ranges::remove_copy(file, without_zeros.RevealMutable().begin(), 0);
  if (CountPemBlocks(without_zeros.Reveal()) != CountPemBlocks(text.Reveal())) {
    return absl::InvalidArgumentError(
        "its PEM blocks are in different encodings; save all of it as UTF-8");
  }
  SecretBytes tidy(2 * text.size() + 1);
  uint8_t* const start = tidy.RevealMutable().data();
  uint8_t* end = start;
  for (std::string_view line : absl::StrSplit(AsText(text.Reveal()), absl::ByAnyChar("\r\n"))) {
    // Files that were joined each bring their byte-order mark.
    line = absl::StripAsciiWhitespace(absl::StripPrefix(line, "\xef\xbb\xbf"));
    if (line.empty()) continue;
    end = std::ranges::copy(line, end).out;
    *end++ = '\n';
    // An empty line ends the headers of a key in OpenSSL's older encrypted form.
    if (line.starts_with("DEK-Info:")) *end++ = '\n';
  }
  return SecretBytes(ByteView(start, end - start));
}

}  // namespace keygrove
