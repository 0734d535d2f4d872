// A fleet's manifest as one reading found it. A run signs this, with what it adds itself, and never
// reads the file again: someone may have changed it in between.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "fleet/manifest/ledger.h"
#include "fleet/manifest/manifest.h"

namespace keygrove {

struct ManifestState {
  // Checks the manifest, if there is one, against its seal, and fills `ledger`. Changes nothing.
  static absl::StatusOr<ManifestState> Read(const std::filesystem::path& folder,
                                            const std::optional<KeyPair>& issuer, Ledger& ledger);

  ManifestDigest digest;  // Of its whole lines.

  // The statement that the issuer signed last; that of an empty manifest if it has signed none.
  std::string signed_statement = digest.Seal().Statement();
  // Given an issuer: each line that it has not signed, with its number.
  absl::flat_hash_map<Digest128, uint64_t> unsigned_lines;
};

}  // namespace keygrove
