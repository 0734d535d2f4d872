// Turns a sealed file into a finished key, so that no crash loses the key.
#pragma once

#include <filesystem>
#include <optional>

#include "base/files/state_file.h"
#include "keys/sealing/key_pair.h"
#include "signing/finish_key.h"

namespace keygrove {

struct Unsealing {
  std::filesystem::path in;
  std::filesystem::path out;
  std::optional<PublicHalf> trusted;
  Protection protection;
  bool removes = false;  // The sealed file goes once the key is stored.
  OnWait on_wait;
};

// Returns the public key as the key's .pub file has it. That is empty if the file has no trailer.
absl::StatusOr<Bytes> UnsealFile(const Unsealing& unsealing, const KeyPair& recipient);

}  // namespace keygrove
