// The options that guard a key's file: its passphrase and its mark's folder.
#pragma once

#include <memory>
#include <string_view>

#include "client/c/boundary.h"
#include "signing/finish_key.h"

namespace keygrove::c {

// Empty for null. `name` is the argument's name in keygrove.h.
absl::StatusOr<ByteView> PassphraseAt(const void* passphrase, size_t size, std::string_view name);

// The same for one that will lock something, which a command's passphrase file must be able to
// give.
absl::StatusOr<ByteView> NewPassphraseAt(const void* passphrase, size_t size);

struct GivenProtection : Protection {
  static absl::StatusOr<GivenProtection> From(const void* passphrase, size_t passphrase_size,
                                              const char* state_dir);
  static absl::StatusOr<GivenProtection> ForNewKey(const void* passphrase, size_t passphrase_size,
                                                   const char* state_dir, bool portable);

  std::unique_ptr<Passphrase> owned_passphrase;
};

}  // namespace keygrove::c
