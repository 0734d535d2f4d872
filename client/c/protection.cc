#include "client/c/protection.h"

#include "base/status_macros.h"

namespace keygrove::c {

absl::StatusOr<GivenProtection> GivenProtection::From(const void* passphrase,
                                                      size_t passphrase_size,
                                                      const char* state_dir) {
  KG_ASSIGN_OR_RETURN(const ByteView text,
                      BytesAt(passphrase, passphrase_size, "passphrase", /*max_size=*/4096));
  KG_ASSIGN_OR_RETURN(const std::string_view folder, OptionalText(state_dir, "state_dir"));
  // A forgotten size must not leave a new key unencrypted.
  if (passphrase != nullptr && text.empty()) {
    return absl::InvalidArgumentError("`passphrase` is empty");
  }
  GivenProtection protection;
  if (!text.empty()) protection.owned_passphrase = std::make_unique<Passphrase>(SecretBytes(text));
  protection.passphrase = protection.owned_passphrase.get();
  if (!folder.empty()) protection.state_folder = folder;
  return protection;
}

}  // namespace keygrove::c
