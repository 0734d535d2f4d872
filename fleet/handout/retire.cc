#include "fleet/handout/retire.h"

#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "fleet/devices/device.h"
#include "fleet/handout/export.h"
#include "fleet/handout/find_device.h"
#include "fleet/manifest/ownership.h"
#include "fleet/manifest/retirement.h"

namespace keygrove {

absl::StatusOr<v1::DeviceRecord> RetireInFolder(
    const std::filesystem::path& folder, const v1::RetireRequest& request,
    const std::function<void(std::string_view)>& notify) {
  KG_RETURN_IF_ERROR(CheckRetireReason(request.reason()));
  KG_ASSIGN_OR_RETURN(const SealedManifest manifest, SealedManifest::Open(folder));
  KG_ASSIGN_OR_RETURN(const ManifestEntry entry, FindDevice(manifest, request.device_id(), notify));
  KG_RETURN_IF_ERROR(CheckIsKeyMeant(entry.device_id, entry.public_key, request.public_key()));
  // Its lock keeps the stations away.
  const std::filesystem::path path = folder / entry.KeyFile();
  absl::StatusOr<StateFile> key = StateFile::OpenToRemove(path, nullptr);
  KG_ASSIGN_OR_RETURN(const bool has_key, Exists(path));
  if (has_key) KG_RETURN_IF_ERROR(key.status());
  KG_RETURN_IF_ERROR(Ownership::Check(folder).status());
  KG_ASSIGN_OR_RETURN(const std::optional<Retirement> earlier, Retirement::Read(folder, entry));
  const Retirement record = {entry.device_id, entry.public_key,
                             earlier.has_value() ? earlier->time : TimeOfRecord(), request.reason(),
                             request.replace()};
  KG_RETURN_IF_ERROR(record.Write(folder, entry));
  if (has_key) KG_RETURN_IF_ERROR(key->Remove());
  return RecordInFolder(folder, entry);
}

}  // namespace keygrove
