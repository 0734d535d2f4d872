// The record that a key has left its fleet's folder: taken/XX/NAME.taken, for keys/XX/NAME.
//
// It is written as NAME.taking before the key moves, and renamed afterwards. So a .taking record
// whose key is still in the folder is only an attempt, and one whose key is gone counts.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "fleet/manifest/manifest.h"

namespace keygrove {

inline constexpr char kTakenFolder[] = "taken";

struct TakeRecord {
  std::string device_id;
  std::string public_key;
  std::string time;
  std::string host;
  std::string file;  // Absolute, and escaped as Shown does it, since JSON cannot hold every path.
  // If the key goes to another file system: the hex digits in the name of its hidden copy there.
  std::string copy;
  bool is_final = false;
};

class TakeRecords {
 public:
  // `entry` must outlive it.
  TakeRecords(const std::filesystem::path& fleet, const ManifestEntry& entry);

  // For any file in the folder `taken`, the key file that it is about, both from the fleet's top.
  // Empty if it has no record's name.
  static std::filesystem::path KeyFileOf(const std::filesystem::path& record);

  // FailedPrecondition if it is damaged, or is about another key.
  absl::StatusOr<std::optional<TakeRecord>> Read() const;

  // Whether the key has been handed out.
  absl::StatusOr<bool> IsTaken() const;

  // Durable, and in place of any earlier attempt. Only for the holder of the key file's lock.
  absl::Status Begin(const TakeRecord& record) const;
  // Durable. Anyone may call it once the key is gone.
  absl::Status Finish() const;

 private:
  std::filesystem::path fleet_;
  const ManifestEntry& entry_;
  std::filesystem::path shelf_;
  std::string stem_;
};

}  // namespace keygrove
