// A fleet's manifest.jsonl, and the manifest.sig that vouches for it. docs/fleet.md describes both.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

inline constexpr char kManifestFile[] = "manifest.jsonl";
inline constexpr char kManifestSealFile[] = "manifest.sig";
inline constexpr char kKeysFolder[] = "keys";

// The start of a text's SHA-256, to stand for it in memory.
using Digest128 = std::pair<uint64_t, uint64_t>;
Digest128 ShortDigest(std::string_view text);

struct ManifestEntry {
  std::string device_id;
  std::string params;
  std::string public_key;  // In hex, as are the digests.
  std::string key_sha256;
  std::string format;
  std::string recipient;  // Its fingerprint; empty for a key that is stored open.
  uint32_t generation = 0;
  std::string supersedes;

  // Within the fleet's folder. Whatever the id, it is safe on any file system and in any shell.
  std::filesystem::path KeyFile() const;

  // With its newline.
  std::string ToLine() const;
  // DataLoss unless it is a line that ToLine writes.
  static absl::StatusOr<ManifestEntry> Parse(std::string_view line);
};

// Covers the manifest's first `bytes`: all of it, unless a run is adding to it.
struct ManifestSeal {
  uint64_t bytes = 0;
  std::string sha256;
  std::optional<PublicHalf> issuer;

  // Nothing if there is no such file. DataLoss if it is damaged or its signature is wrong.
  static absl::StatusOr<std::optional<ManifestSeal>> Read(const std::filesystem::path& folder);

  // Seals the whole manifest as it is now.
  static absl::Status Write(const std::filesystem::path& folder,
                            const std::optional<KeyPair>& issuer);

  // DataLoss unless the manifest starts with what was sealed.
  absl::Status Check(const std::filesystem::path& folder) const;
};

}  // namespace keygrove
