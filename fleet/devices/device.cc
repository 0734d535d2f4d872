#include "fleet/devices/device.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/crypto/sha256.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "fleet/devices/refusal.h"
#include "fleet/list/csv_row.h"
#include "fleet/list/device_id.h"
#include "fleet/list/list_reader.h"
#include "fleet/list/unicode.h"

namespace keygrove {

absl::StatusOr<std::string> CanonicalId(std::string_view typed) {
  std::string id = Composed(Trim(typed));
  KG_RETURN_IF_ERROR(WithReason(CheckId(id), reason::kBadDeviceId));
  return id;
}

absl::Status ForEachListedId(const std::filesystem::path& list, std::string_view id_column,
                             const std::function<void(std::string)>& take) {
  KG_ASSIGN_OR_RETURN(const ColumnNames names, ColumnNames::WithIdColumn(id_column));
  ListProblems problems(list);
  bool has_any = false;
  const auto take_row = [&](const ListRow& row) {
    absl::StatusOr<std::string> id = CanonicalId(row.device_id);
    if (!id.ok()) {
      problems.Add(row.line, id.status().message());
    } else if (!row.params.empty() || !row.recipient.empty()) {
      problems.Add(row.line, "on a server, no device has params or a recipient of its own");
    } else {
      has_any = true;
      take(*std::move(id));
    }
    return absl::OkStatus();
  };
  KG_RETURN_IF_ERROR(ReadList(list, {}, problems, take_row, names).status());
  KG_RETURN_IF_ERROR(problems.status());
  if (has_any) return absl::OkStatus();
  return AboutFile(list, absl::InvalidArgumentError("it lists no device"));
}

// The digest tells apart ids that differ only in case or punctuation.
std::string FileStemFor(const std::string& device_id) {
  constexpr size_t kReadableIdSize = 40;
  std::string readable = device_id.substr(0, kReadableIdSize);
  std::ranges::replace_if(
      readable, [](char c) { return !absl::ascii_isalnum(c) && c != '-'; }, '_');
  if (readable.starts_with('-')) readable[0] = '_';
  return absl::StrCat(readable, "-", Sha256Hex(AsBytes(device_id)).substr(0, 24));
}

absl::Status CheckRetireReason(std::string_view reason) {
  if (!Trim(reason).empty() && reason.size() <= 256 && IsUtf8(reason) &&
      std::ranges::none_of(reason, absl::ascii_iscntrl)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("a reason is one line of UTF-8, of up to 256 bytes");
}

absl::Status CheckIsKeyMeant(const std::string& device_id, std::string_view last_key,
                             std::string_view named_key) {
  if (named_key.empty() || absl::EqualsIgnoreCase(last_key, named_key)) return absl::OkStatus();
  return DeviceRefusal(device_id, reason::kOtherKey, absl::StrCat("has another key: ", last_key));
}

std::string TimeOfRecord() {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now(), absl::UTCTimeZone());
}

}  // namespace keygrove
