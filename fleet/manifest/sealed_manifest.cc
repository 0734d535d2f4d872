#include "fleet/manifest/sealed_manifest.h"

#include "base/files/folder.h"
#include "base/files/parallel_files.h"
#include "base/status_macros.h"

namespace keygrove {

absl::StatusOr<SealedManifest> SealedManifest::Open(const std::filesystem::path& folder) {
  KG_RETURN_IF_ERROR(Folder::Open(folder).status());
  absl::StatusOr<std::optional<ManifestSeal>> seal = ManifestSeal::Read(folder);
  if (!seal.ok()) return AsDamagedInput(seal.status());
  if (seal->has_value()) return SealedManifest(folder, **std::move(seal));
  return AboutFile(folder,
                   absl::InvalidArgumentError(
                       "it has no manifest.sig, so `keygrove provision` has not filled it"));
}

absl::Status SealedManifest::ForEach(
    const std::function<absl::Status(const ManifestLine&)>& use) const {
  const std::filesystem::path path = folder_ / kManifestFile;
  ManifestDigest digest;
  uint64_t offset = 0;
  absl::Status failure;  // ForEachLine would blame the manifest's line for it.
  const auto take = [&](std::string_view text, ManifestEntry& entry) {
    const ManifestLine line = {std::move(entry), text, offset, offset < seal_.bytes};
    if (line.is_sealed) digest.AddLine(text);
    offset += text.size() + 1;
    failure = use(line);
    return failure;
  };
  const absl::Status read =
      ForEachExaminedLine<ManifestEntry>(path, &ManifestEntry::Parse, take).status();
  KG_RETURN_IF_ERROR(AsDamagedInput(failure.ok() ? read : failure));
  if (seal_.Covers(digest)) return absl::OkStatus();
  return AboutFile(path, absl::InvalidArgumentError(
                             "it was changed or cut short since manifest.sig was written"));
}

}  // namespace keygrove
