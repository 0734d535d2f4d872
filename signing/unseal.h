// Turns a sealed file into a finished key, so that no crash loses the key and no one opens the file
// again by mistake.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "base/files/state_file.h"
#include "keys/sealing/sealed_file.h"
#include "signing/finish_key.h"

namespace keygrove {

struct Unsealing {
  // What becomes of the sealed file once the key is stored.
  enum class Leftover : uint8_t {
    kRenamed,  // Unless the key is stateless, in which case it stays.
    kRemoved,
    kKept,
  };

  std::filesystem::path in;
  std::filesystem::path out;
  Trust trust;
  Protection protection;
  Leftover leftover = Leftover::kRenamed;
  bool dry_run = false;  // Checks and decrypts the file, and writes nothing.
  OnWait on_wait;
};

struct UnsealedKey {
  Bytes public_key;  // As the key's .pub file has it. Empty if the file has no trailer.
  std::optional<Origin> origin;
  std::string issuer;  // As CheckOrigin gives it.
};

// The sealed file's name without its endings, which is the same name if it has none.
std::string NameWhenOpened(std::string_view sealed);

absl::StatusOr<UnsealedKey> UnsealFile(const Unsealing& unsealing, const KeyPair& recipient);

}  // namespace keygrove
