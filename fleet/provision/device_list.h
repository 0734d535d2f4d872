// A device list that has been checked whole, cut into parts that one request each can serve.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "fleet/list/text_lines.h"
#include "fleet/provision/spool.h"
#include "keygrove/v1/fleet.pb.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

struct ListOptions {
  std::filesystem::path path;
  std::string params;                   // For rows that name none.
  std::optional<PublicHalf> recipient;  // Likewise.
  std::string format;
  uint64_t part_size = 0;  // Zero chooses by the cost of a key.
  ListLimits limits = {};
  std::string profile = "";    // It supplies the params and the format if they are empty.
  std::string id_column = "";  // In place of device_id.
  bool experimental = false;   // Whether it may name experimental sets.
  bool long_parts = false;     // Whether a part with one recipient, or none, may pass 512 devices.
};

// The parts wait in an unnamed file, so that a million recipients need no memory.
class DeviceList {
 public:
  static absl::StatusOr<DeviceList> Read(const ListOptions& options);

  uint64_t size() const { return size_; }
  // The line of the header, if a title was passed over above it; otherwise zero.
  uint64_t title_end() const { return title_end_; }
  absl::Status ForEachPart(const std::function<absl::Status(v1::FleetPart&)>& use) const;

 private:
  DeviceList(Spool spool, uint64_t size, uint64_t title_end)
      : spool_(std::move(spool)), size_(size), title_end_(title_end) {}

  Spool spool_;
  uint64_t size_;
  uint64_t title_end_;
};

}  // namespace keygrove
