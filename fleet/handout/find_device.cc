#include "fleet/handout/find_device.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "fleet/devices/refusal.h"
#include "fleet/list/csv_row.h"
#include "fleet/list/unicode.h"
#include "fleet/manifest/manifest_index.h"

namespace keygrove {
namespace {

absl::StatusOr<std::vector<ManifestEntry>> ReadLinesOf(const SealedManifest& manifest,
                                                       const std::string& id) {
  const std::string composed = Composed(id);
  std::vector<ManifestEntry> entries;
  KG_RETURN_IF_ERROR(manifest.ForEach([&](const ManifestLine& line) {
    if (Composed(line.entry.device_id) != composed) return absl::OkStatus();
    entries.push_back(line.entry);
    if (line.is_sealed) return absl::OkStatus();
    return DeviceRefusal(id, "",
                         "is getting a key; let `keygrove provision` finish, or run it again");
  }));
  return entries;
}

}  // namespace

// A manifest may have two spellings as two devices, and each then stays itself.
absl::StatusOr<ManifestEntry> FindDevice(const SealedManifest& manifest, std::string_view typed_id,
                                         const std::function<void(std::string_view)>& notify) {
  const std::string id(Trim(typed_id));
  KG_ASSIGN_OR_RETURN(std::vector<ManifestEntry> entries, LookUpInIndex(manifest, id));
  if (entries.empty()) {
    KG_ASSIGN_OR_RETURN(entries, ReadLinesOf(manifest, id));
    if (entries.empty()) {
      return DeviceRefusal(id, reason::kUnknownDevice,
                           absl::StrCat("is not in ", Shown(manifest.folder())));
    }
    notify(
        "the fleet has no current index, so all of its manifest was read; a finished run of "
        "`keygrove provision` leaves one");
  }
  const bool has_spelling = std::ranges::count(entries, id, &ManifestEntry::device_id) > 0;
  const std::string spelling = has_spelling ? id : entries.front().device_id;
  return *std::ranges::find(entries.rbegin(), entries.rend(), spelling, &ManifestEntry::device_id);
}

}  // namespace keygrove
