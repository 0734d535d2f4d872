#include "client/c/protection.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/files/passphrase_file.h"
#include "base/status_macros.h"

namespace keygrove::c {

absl::StatusOr<ByteView> PassphraseAt(const void* passphrase, size_t size, std::string_view name) {
  KG_ASSIGN_OR_RETURN(const ByteView text, BytesAt(passphrase, size, name, /*max_size=*/4096));
  // A forgotten size must not leave a new key unencrypted.
  if (passphrase != nullptr && text.empty()) {
    return absl::InvalidArgumentError(absl::StrCat("`", name, "` is empty"));
  }
  return text;
}

absl::StatusOr<ByteView> NewPassphraseAt(const void* passphrase, size_t size) {
  KG_ASSIGN_OR_RETURN(const ByteView text, PassphraseAt(passphrase, size, "passphrase"));
  if (text.empty()) return text;
  const absl::StatusOr<SecretBytes> as_read = PassphraseText(text);
  if (!as_read.ok() || !std::ranges::equal(as_read->Reveal(), text) ||
      AsText(text).find_first_of("\r\n") != std::string_view::npos) {
    return absl::InvalidArgumentError(
        "`passphrase` must be UTF-8 without a line ending or a byte-order mark, or no command "
        "could "
        "read it from a file");
  }
  return text;
}

absl::StatusOr<GivenProtection> GivenProtection::From(const void* passphrase,
                                                      size_t passphrase_size,
                                                      const char* state_dir) {
  KG_ASSIGN_OR_RETURN(const ByteView text, PassphraseAt(passphrase, passphrase_size, "passphrase"));
  KG_ASSIGN_OR_RETURN(const std::string_view folder, OptionalText(state_dir, "state_dir"));
  GivenProtection protection;
  if (!text.empty()) protection.owned_passphrase = std::make_unique<Passphrase>(SecretBytes(text));
  protection.passphrase = protection.owned_passphrase.get();
  if (!folder.empty()) protection.state_folder = folder;
  return protection;
}

absl::StatusOr<GivenProtection> GivenProtection::ForNewKey(const void* passphrase,
                                                           size_t passphrase_size,
                                                           const char* state_dir, bool portable) {
  KG_RETURN_IF_ERROR(NewPassphraseAt(passphrase, passphrase_size).status());
  KG_ASSIGN_OR_RETURN(GivenProtection protection, From(passphrase, passphrase_size, state_dir));
  protection.portable = portable;
  return protection;
}

}  // namespace keygrove::c
