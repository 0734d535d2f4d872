// The options that opening and generating a key share: its passphrase and its mark's folder.
#pragma once

#include <memory>

#include "client/c/boundary.h"
#include "signing/finish_key.h"

namespace keygrove::c {

struct GivenProtection : Protection {
  static absl::StatusOr<GivenProtection> From(const void* passphrase, size_t passphrase_size,
                                              const char* state_dir);

  std::unique_ptr<Passphrase> owned_passphrase;
};

}  // namespace keygrove::c
