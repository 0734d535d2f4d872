// A device list that has been checked whole, cut into parts that one request each can serve.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "fleet/list/other_columns.h"
#include "fleet/list/text_lines.h"
#include "fleet/manifest/manifest.h"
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
  ColumnChoice columns = {};
};

struct KnownDevice {
  ManifestEntry last;
  std::optional<PublicHalf> recipient;
};

// The parts wait in an unnamed file, so that a million recipients need no memory.
class DeviceList {
 public:
  static absl::StatusOr<DeviceList> Read(const ListOptions& options);
  // Each with its last key's set, format and profile, unless `options` name others.
  static absl::StatusOr<DeviceList> Of(absl::Span<const KnownDevice> devices,
                                       const ListOptions& options);

  uint64_t size() const { return size_; }
  // What the user should know about how it was read.
  const std::vector<std::string>& notices() const { return notices_; }
  bool is_export() const { return is_export_; }
  absl::Status ForEachPart(const std::function<absl::Status(v1::FleetPart&)>& use) const;

 private:
  explicit DeviceList(Spool spool) : spool_(std::move(spool)) {}

  Spool spool_;
  uint64_t size_ = 0;
  std::vector<std::string> notices_;
  bool is_export_ = false;
};

}  // namespace keygrove
