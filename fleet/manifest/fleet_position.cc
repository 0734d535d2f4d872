#include "fleet/manifest/fleet_position.h"

#include <cerrno>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/format_version.h"
#include "base/json_line.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr uint64_t kPositionVersion = 1;

}  // namespace

absl::StatusOr<FleetPosition> FleetPosition::Parse(std::string_view line) {
  TextFields f = ParseJsonObject(line).value_or(TextFields());
  KG_RETURN_IF_ERROR(CheckFormatVersion(f["version"], kPositionVersion));
  FleetPosition position = {f["stamp"],
                            0,
                            {f["device_id"], f["public_key"], f["key_file"]},
                            {0, f["time"], f["host"], f["file"]}};
  if (absl::SimpleAtoi(f["manifest_bytes"], &position.manifest_bytes) &&
      absl::SimpleAtoi(f["attempt"], &position.take.attempt) &&
      position.ToLine() == absl::StrCat(line, "\n")) {
    return position;
  }
  return absl::DataLossError("it is damaged");
}

std::string FleetPosition::ToLine() const {
  return ToJson({{"version", kPositionVersion},
                 {"stamp", stamp},
                 {"manifest_bytes", manifest_bytes},
                 {"device_id", key.device_id},
                 {"public_key", key.public_key},
                 {"key_file", key.file},
                 {"attempt", take.attempt},
                 {"time", take.time},
                 {"host", take.host},
                 {"file", take.file}}) +
         "\n";
}

absl::StatusOr<std::string> FleetPosition::MissingFrom(const std::filesystem::path& fleet) const {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(fleet / kManifestFile, error);
  if (error) return FileError("examine", fleet / kManifestFile, error.value());
  if (size < manifest_bytes) return "the last lines of its manifest";
  if (!has_take()) return "";
  // A record that cannot be understood does not show that the take is known.
  const absl::StatusOr<std::optional<TakeRecord>> record = TakeRecords(fleet, key).Read();
  if (!absl::IsFailedPrecondition(record.status())) KG_RETURN_IF_ERROR(record.status());
  if (record.ok() && record->has_value() && (*record)->Reaches(take)) return "";
  return absl::StrCat("the record that the key of device \"", Shown(key.device_id),
                      "\" was taken at ", Shown(take.time));
}

}  // namespace keygrove
