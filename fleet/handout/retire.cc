#include "fleet/handout/retire.h"

#include "base/status_macros.h"
#include "fleet/devices/device.h"
#include "fleet/handout/export.h"
#include "fleet/handout/find_device.h"
#include "fleet/manifest/retirement.h"

namespace keygrove {

absl::StatusOr<v1::DeviceRecord> RetireInFolder(
    const std::filesystem::path& folder, const v1::RetireRequest& request,
    const std::function<void(std::string_view)>& notify) {
  KG_RETURN_IF_ERROR(CheckRetireReason(request.reason()));
  KG_ASSIGN_OR_RETURN(const SealedManifest manifest, SealedManifest::Open(folder));
  KG_ASSIGN_OR_RETURN(const ManifestEntry entry, FindDevice(manifest, request.device_id(), notify));
  KG_RETURN_IF_ERROR(CheckIsKeyMeant(entry.device_id, entry.public_key, request.public_key()));
  KG_RETURN_IF_ERROR(RetireKey(folder, entry, request.reason(), request.replace()));
  return RecordInFolder(folder, entry);
}

}  // namespace keygrove
