// A fleet's manifest for those who only read it, and so take no lock and need no issuer's key.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

#include "absl/status/statusor.h"
#include "fleet/manifest/manifest.h"

namespace keygrove {

struct ManifestLine {
  ManifestEntry entry;
  std::string_view text;  // Without its newline.
  uint64_t offset = 0;
  bool is_sealed = false;  // Otherwise a run has added it, and is not finished.
};

class SealedManifest {
 public:
  // Reads only the seal. InvalidArgument if that is missing or damaged.
  static absl::StatusOr<SealedManifest> Open(const std::filesystem::path& folder);

  const std::filesystem::path& folder() const { return folder_; }
  const ManifestSeal& seal() const { return seal_; }

  // InvalidArgument if the lines are not those of the seal. That shows only after the last of them,
  // so nothing may be done for good before this returns.
  absl::Status ForEach(const std::function<absl::Status(const ManifestLine&)>& use) const;

 private:
  SealedManifest(std::filesystem::path folder, ManifestSeal seal)
      : folder_(std::move(folder)), seal_(std::move(seal)) {}

  std::filesystem::path folder_;
  ManifestSeal seal_;
};

}  // namespace keygrove
