// A device list that has been checked whole, cut into parts that one request each can serve.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "keygrove/v1/fleet.pb.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

inline constexpr uint64_t kMaxDevices = 10'000'000;
inline constexpr uint32_t kFleetPartVersion = 1;

struct ListOptions {
  std::filesystem::path path;
  std::string params;                   // For rows that name none.
  std::optional<PublicHalf> recipient;  // Likewise.
  std::string format;
  uint64_t part_size = 0;  // Zero chooses by the cost of a key.
};

// The parts wait in an unnamed file, so that a million recipients need no memory.
class DeviceList {
 public:
  static absl::StatusOr<DeviceList> Read(const ListOptions& options);

  uint64_t size() const { return size_; }
  absl::Status ForEachPart(const std::function<absl::Status(v1::FleetPart&)>& use) const;

 private:
  using Spool = std::unique_ptr<FILE, int (*)(FILE*)>;
  DeviceList(Spool spool, uint64_t size) : spool_(std::move(spool)), size_(size) {}

  Spool spool_;
  uint64_t size_;
};

}  // namespace keygrove
