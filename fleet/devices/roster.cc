// The file is a title with the count of ids, and then the start of each id's SHA-256, ascending.
#include "fleet/devices/roster.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/crypto/sha256.h"
#include "base/status_macros.h"
#include "fleet/devices/device.h"
#include "fleet/devices/random_access_file.h"

namespace keygrove {
namespace {

using RosterRow = std::array<uint8_t, 16>;

std::string RosterTitle(uint64_t rows) {
  return absl::StrFormat("keygrove roster 1 %013d\n", rows);
}

RosterRow RosterRowOf(const std::string& device_id) {
  const Sha256Digest digest = Sha256Of(AsBytes(device_id));
  RosterRow row;
  std::copy_n(digest.begin(), row.size(), row.begin());
  return row;
}

}  // namespace

absl::StatusOr<std::string> MakeRoster(const std::filesystem::path& list,
                                       std::string_view id_column) {
  std::vector<RosterRow> rows;
  KG_RETURN_IF_ERROR(ForEachListedId(
      list, id_column, [&](const std::string& id) { rows.push_back(RosterRowOf(id)); }));
  std::ranges::sort(rows);
  std::string roster = RosterTitle(rows.size());
  for (const RosterRow& row : rows) roster += AsText(row);
  return roster;
}

absl::StatusOr<bool> IsOnRoster(const std::filesystem::path& roster, const std::string& device_id) {
  KG_ASSIGN_OR_RETURN(const auto file, RandomAccessFile::Open(roster));
  if (!file.has_value()) return AboutFile(roster, absl::FailedPreconditionError("it is missing"));
  const uint64_t start = RosterTitle(0).size();
  const uint64_t rows = (std::max(file->size(), start) - start) / sizeof(RosterRow);
  KG_ASSIGN_OR_RETURN(const Bytes title, file->Read(0, start));
  if (AsText(title) != RosterTitle(rows)) {
    return AboutFile(roster,
                     absl::FailedPreconditionError("it is damaged, or is from a newer release"));
  }
  const RosterRow wanted = RosterRowOf(device_id);
  for (uint64_t low = 0, high = rows; low < high;) {
    const uint64_t middle = low + (high - low) / 2;
    KG_ASSIGN_OR_RETURN(const Bytes row, file->Read(start + middle * wanted.size(), wanted.size()));
    if (std::ranges::equal(row, wanted)) return true;
    if (std::ranges::lexicographical_compare(row, wanted)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return false;
}

}  // namespace keygrove
