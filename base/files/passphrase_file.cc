#include "base/files/passphrase_file.h"

#include <openssl/err.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "base/cause.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "base/text.h"

namespace keygrove {

absl::StatusOr<SecretBytes> PassphraseText(ByteView file) {
  if (!StartsLikeUnmarkedUtf16(file)) return ToUtf8(file);
  return ToUtf8(JoinSecret({AsBytes(file[0] == 0 ? "\xfe\xff" : "\xff\xfe"), file}).Reveal());
}

absl::StatusOr<SecretBytes> AskForPassphrase(const std::string& prompt, bool twice) {
  Wiped<std::array<char, 1024>> typed;
  if (EVP_read_pw_string_min(typed.value.data(), /*minlen=*/1, typed.value.size() - 1,
                             prompt.c_str(), twice ? 1 : 0) == 0) {
    return SecretBytes(AsBytes(typed.value.data()));
  }
  ERR_clear_error();
  return absl::InvalidArgumentError(twice ? "the same passphrase was not typed twice"
                                          : "no passphrase was typed");
}

absl::StatusOr<SecretBytes> ReadPassphraseFile(const std::filesystem::path& path) {
  if (path == "/dev/tty") return AskForPassphrase("Passphrase: ", /*twice=*/true);
  constexpr size_t kMaxFileSize = 4096;
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxFileSize));
  const absl::StatusOr<SecretBytes> text = PassphraseText(file.Reveal());
  if (!text.ok()) return AboutFile(path, text.status());
  const ByteView line = text->Reveal().subspan(0, AsText(text->Reveal()).find_first_of("\r\n"));
  if (line.empty()) return AboutFile(path, absl::InvalidArgumentError("its first line is empty"));
  return SecretBytes(line);
}

absl::StatusOr<SecretBytes> ReadPassphraseIfGiven(const std::optional<std::string>& path) {
  if (!path.has_value()) return SecretBytes();
  return ReadPassphraseFile(*path);
}

absl::Status CheckPassphraseFits(bool key_has_one, bool one_is_given) {
  if (key_has_one == one_is_given) return absl::OkStatus();
  if (one_is_given) {
    return absl::InvalidArgumentError("the key has no passphrase, but one was given");
  }
  return WithCause(absl::InvalidArgumentError("the key has a passphrase, but none was given"),
                   Cause::kNeedsPassphrase);
}

std::string_view HintForWrongPassphrase(ByteView passphrase) {
  const std::string_view text = AsText(passphrase);
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  if (absl::StripAsciiWhitespace(text).size() != text.size() || text.starts_with(kNoBreakSpace) ||
      text.ends_with(kNoBreakSpace)) {
    return "; it starts or ends with a blank, which counts as a part of it";
  }
  if (std::ranges::all_of(text, absl::ascii_isascii)) return "";
  if (!IsUtf8(text))
    return "; it is not in UTF-8, but perhaps in Windows-1252, and its bytes count";
  // U+0300 to U+036F.
  const auto is_accent = [](uint8_t first, uint8_t second) {
    return first == 0xcc || (first == 0xcd && second < 0xb0);
  };
  if (std::ranges::adjacent_find(passphrase, is_accent) != passphrase.end()) {
    return "; it has accents apart from their letters (Unicode's form NFD), and its bytes count";
  }
  return "; it has letters beyond ASCII, whose bytes differ between encodings and Unicode's forms";
}

}  // namespace keygrove
