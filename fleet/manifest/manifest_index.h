// Finds a device's lines without reading the whole manifest.
//
// The index is only a shortcut. It names the seal that it was made for and has a digest of each
// line and of each of its own rows. Whoever finds it missing, stale or damaged reads the manifest
// instead.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/files/folder.h"
#include "fleet/manifest/sealed_manifest.h"

namespace keygrove {

inline constexpr char kIndexFile[] = ".index";
// Where a file system has no unnamed files, a new index waits under this name.
inline constexpr char kNextIndexFile[] = ".index.next";

// For the run that holds the folder's lock. Changes nothing if the index is right.
absl::Status UpdateIndex(const Folder& folder);

// Whether there is an index that passes for this manifest's, but is not.
absl::StatusOr<bool> IndexIsDamaged(const SealedManifest& manifest);

// The lines for every spelling of the id, in the manifest's order. Empty if the index cannot tell.
absl::StatusOr<std::vector<ManifestEntry>> LookUpInIndex(const SealedManifest& manifest,
                                                         const std::string& device_id);

}  // namespace keygrove
