#include "base/files/passphrase_file.h"

#include <openssl/err.h>
#include <openssl/evp.h>

#include <array>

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

}  // namespace keygrove
