// A fleet's manifest.jsonl, and the manifest.sig that vouches for it. docs/reference/formats.md
// describes both.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "base/crypto/sha256.h"
#include "base/files/folder.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

inline constexpr char kManifestFile[] = "manifest.jsonl";
inline constexpr char kManifestSealFile[] = "manifest.sig";
inline constexpr char kKeysFolder[] = "keys";
inline constexpr char kWorkFolder[] = ".work";
inline constexpr size_t kLargestSeal = 1 << 20;
// Without the list's other columns. An id has up to 256 bytes, which JSON can at most double.
inline constexpr size_t kLongestBareLine = 4096;

// The start of a text's SHA-256, to stand for it in memory.
using Digest128 = std::pair<uint64_t, uint64_t>;
Digest128 ShortDigest(std::string_view text);

// For all but a check, a manifest or a seal that is wrong is a damaged input, and not a verdict.
inline absl::Status AsDamagedInput(const absl::Status& status) {
  return absl::IsDataLoss(status) ? absl::InvalidArgumentError(status.message()) : status;
}

struct ManifestEntry {
  std::string device_id;
  std::string params;
  std::string public_key;  // In hex, as are the digests.
  std::string key_sha256;
  std::string format;
  std::string recipient;  // Its fingerprint; empty for a key that is stored open.
  uint32_t generation = 0;
  std::string supersedes;
  std::string profile = "";
  std::string columns = "";  // As ColumnKeeper gives them.

  // Within the fleet's folder. Whatever the id, it is safe on any file system and in any shell.
  std::filesystem::path KeyFile() const;

  // With its newline.
  std::string ToLine() const;
  // DataLoss unless it is a line that ToLine writes.
  static absl::StatusOr<ManifestEntry> Parse(std::string_view line);
};

class ManifestDigest;

// Covers the manifest's first `bytes`: all of it, unless a run is adding to it.
struct ManifestSeal {
  uint64_t bytes = 0;
  std::string sha256;
  std::optional<PublicHalf> issuer;

  // Nothing if there is no such file. DataLoss if it is damaged or its signature is wrong.
  static absl::StatusOr<std::optional<ManifestSeal>> Read(const std::filesystem::path& folder);

  // Finishes a Write that failed after the old seal was gone, as a rename on FUSE can.
  static absl::Status Recover(const Folder& folder);

  absl::Status Write(const Folder& folder, const std::optional<KeyPair>& signer) const;

  // Empty if no one has signed.
  std::string IssuerFingerprint() const { return issuer.has_value() ? issuer->fingerprint() : ""; }

  // What the issuer signs.
  std::string Statement() const;

  // Whether it is the seal of exactly these lines.
  bool Covers(const ManifestDigest& digest) const;
};

// Of the start of a manifest, which can go on growing.
class ManifestDigest {
 public:
  void Add(std::string_view lines);
  // It comes without its newline.
  void AddLine(std::string_view line);

  uint64_t bytes() const { return bytes_; }
  // With no issuer.
  ManifestSeal Seal() const;

 private:
  RunningSha256 hash_;
  uint64_t bytes_ = 0;
};

}  // namespace keygrove
