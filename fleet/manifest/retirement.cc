#include "fleet/manifest/retirement.h"

#include "base/files/state_file.h"
#include "base/json_line.h"
#include "base/status_macros.h"
#include "fleet/devices/device.h"
#include "fleet/manifest/ownership.h"
#include "fleet/manifest/sharing.h"

namespace keygrove {
namespace {

constexpr uint64_t kRetirementVersion = 1;
constexpr size_t kLargestRetirement = 64 << 10;
constexpr char kRetirementSuffix[] = ".json";

std::string RetirementText(const Retirement& record) {
  return ToJson({{"device_id", record.device_id},
                 {"public_key", record.public_key},
                 {"time", record.time},
                 {"reason", record.reason},
                 {"replace", record.replace},
                 {"version", kRetirementVersion}}) +
         "\n";
}

absl::Status BadRetirement(const std::filesystem::path& path) {
  return AboutFile(path, absl::FailedPreconditionError(
                             "it is damaged, is about another key, or is from a newer release"));
}

absl::StatusOr<Retirement> ReadRetirementAt(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const SecretBytes text, ReadFile(path, kLargestRetirement));
  TextFields f = ParseJsonObject(AsText(text.Reveal())).value_or(TextFields());
  Retirement record = {f["device_id"], f["public_key"], f["time"], f["reason"],
                       f["replace"] == "true"};
  if (RetirementText(record) != AsText(text.Reveal())) return BadRetirement(path);
  return record;
}

}  // namespace

std::filesystem::path Retirement::FileOf(const ManifestEntry& entry) {
  return kRetiredFolder / entry.KeyFile().filename().concat(kRetirementSuffix);
}

absl::StatusOr<std::optional<Retirement>> Retirement::Read(const std::filesystem::path& fleet,
                                                           const ManifestEntry& entry) {
  const std::filesystem::path path = fleet / FileOf(entry);
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(path));
  if (!exists) return std::nullopt;
  KG_ASSIGN_OR_RETURN(Retirement record, ReadRetirementAt(path));
  if (record.public_key != entry.public_key) return BadRetirement(path);
  return record;
}

absl::StatusOr<std::vector<Retirement>> Retirement::ReadAll(const std::filesystem::path& fleet) {
  std::vector<Retirement> all;
  KG_ASSIGN_OR_RETURN(const bool has_any, Exists(fleet / kRetiredFolder));
  if (!has_any) return all;
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(fleet / kRetiredFolder));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List());
  for (const std::string& name : names) {
    if (name.starts_with('.')) continue;
    KG_ASSIGN_OR_RETURN(all.emplace_back(), ReadRetirementAt(folder.path() / name));
  }
  return all;
}

absl::Status RetireKey(const std::filesystem::path& fleet, const ManifestEntry& entry,
                       const std::string& reason, bool replace) {
  // Its lock keeps the stations away.
  const std::filesystem::path path = fleet / entry.KeyFile();
  absl::StatusOr<StateFile> key = StateFile::OpenToRemove(path, nullptr);
  KG_ASSIGN_OR_RETURN(const bool has_key, Exists(path));
  if (has_key) KG_RETURN_IF_ERROR(key.status());
  KG_RETURN_IF_ERROR(Ownership::Check(fleet).status());
  KG_ASSIGN_OR_RETURN(const std::optional<Retirement> earlier, Retirement::Read(fleet, entry));
  Retirement record = earlier.value_or(
      Retirement{entry.device_id, entry.public_key, TimeOfRecord(), kReplacedReason});
  if (!reason.empty()) record.reason = reason;
  record.replace = replace;
  KG_ASSIGN_OR_RETURN(const Folder folder,
                      CreateFleetFolder(fleet / kRetiredFolder, Contents::kNoSecrets));
  KG_RETURN_IF_ERROR(ReplaceFleetFile(
      folder, {Retirement::FileOf(entry).filename(), AsBytes(RetirementText(record)), 0644}));
  return has_key ? key->Remove() : absl::OkStatus();
}

}  // namespace keygrove
