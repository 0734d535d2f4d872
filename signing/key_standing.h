// What the guards of a key file know, found without waiting for a signer or changing anything.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "keys/private/key_file.h"
#include "keys/private/owner.h"

namespace keygrove {

struct KeyStanding {
  // "this file", "another file", "mark", "account", "first signer" or "unfinished move".
  std::string_view owner;
  // The highest index that any copy of the key is known to have reached.
  SignatureIndex reached;
  // It belongs to another file, or its account has moved it away.
  bool is_copy = false;
  // It is bound to a mark that was not found, so `reached` may be too low.
  bool lacks_mark = false;
};

// `stored` and `owner` are what the file at `path` holds.
absl::StatusOr<KeyStanding> PeekStanding(const std::filesystem::path& path, const StoredKey& stored,
                                         const Owner& owner,
                                         const std::optional<std::string>& state_folder);

}  // namespace keygrove
