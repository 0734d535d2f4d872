// The options that opening and generating a key share: its passphrase and its mark's folder.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "client/c/boundary.h"
#include "keys/private/passphrase.h"

namespace keygrove::c {

struct Protection {
  static absl::StatusOr<Protection> From(const void* passphrase, size_t passphrase_size,
                                         const char* state_dir);

  std::unique_ptr<Passphrase> passphrase;
  std::optional<std::filesystem::path> state_folder;
};

}  // namespace keygrove::c
