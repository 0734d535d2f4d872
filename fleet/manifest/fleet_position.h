// How far a fleet has come. A folder that has not come as far is an older copy of it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "fleet/manifest/take_record.h"

namespace keygrove {

// A line has two paths and an id, each of which escaping can make several times as long.
inline constexpr size_t kLongestPosition = 32 << 10;

struct FleetPosition {
  // DataLoss unless it is a line that ToLine writes, and InvalidArgument if it is of a newer
  // release. It comes without its newline.
  static absl::StatusOr<FleetPosition> Parse(std::string_view line);

  // With its newline.
  std::string ToLine() const;

  // What the fleet's folder lacks to have come this far. Empty if it lacks nothing.
  absl::StatusOr<std::string> MissingFrom(const std::filesystem::path& fleet) const;

  bool has_take() const { return !key.file.empty(); }

  std::string stamp;  // Of the file that holds only this line; otherwise empty.
  uint64_t manifest_bytes = 0;
  // The last take that was begun.
  FleetKey key;
  TakeRecord take;
};

}  // namespace keygrove
