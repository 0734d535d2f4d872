// Makes the two files of a new recipient or issuer.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

struct KeyPairFiles {
  // Writes `name` with ".key" and with ".pub" added, both or neither, and replaces no file. The
  // passphrase may be empty.
  static absl::StatusOr<KeyPairFiles> Make(std::string_view name, KeyUse use, ByteView passphrase);

  std::string private_file;
  std::string public_file;
  std::string fingerprint;
  // For an issuer: why this account will not trust it by default, which it otherwise does.
  absl::Status remembering;
};

}  // namespace keygrove
