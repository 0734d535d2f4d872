// The record that a key has left its fleet's folder: taken/XX/NAME.taken, for keys/XX/NAME.
//
// It is written as NAME.taking before the key moves, and renamed afterwards. So a .taking record
// whose key has never left the folder is only an attempt, and any other counts.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "fleet/manifest/manifest.h"

namespace keygrove {

inline constexpr char kTakenFolder[] = "taken";

// Which of a fleet's keys is meant.
struct FleetKey {
  static FleetKey Of(const ManifestEntry& entry) {
    return {entry.device_id, entry.public_key, entry.KeyFile()};
  }

  std::string device_id;
  std::string public_key;
  std::string file;  // From the fleet's top.
};

struct TakeRecord {
  // Whether this is that attempt or a later one. Two copies of a fleet count their attempts alike.
  bool Reaches(const TakeRecord& other) const {
    return attempt > other.attempt || (attempt == other.attempt && time == other.time &&
                                       host == other.host && file == other.file);
  }

  uint64_t attempt = 0;  // Counts from 1 for each key. A record of version 1 has none.
  std::string time;
  std::string host;
  std::string file;  // Absolute, and escaped as Shown does it, since JSON cannot hold every path.
  // If the key goes by a copy: the hex digits in the name of the hidden file that takes it.
  std::string copy = "";
  // If it goes by a rename: the stamp of its file. A key with another stamp has come back.
  std::string stamp = "";
  // Whether the key was handed out, even if the fleet has a file of its name.
  bool is_final = false;
};

class TakeRecords {
 public:
  TakeRecords(const std::filesystem::path& fleet, FleetKey key);
  TakeRecords(const std::filesystem::path& fleet, const ManifestEntry& entry)
      : TakeRecords(fleet, FleetKey::Of(entry)) {}

  // For any file in the folder `taken`, the key file that it is about, both from the fleet's top.
  // Empty if it has no record's name.
  static std::filesystem::path KeyFileOf(const std::filesystem::path& record);

  // FailedPrecondition if it is damaged, or is about another key.
  absl::StatusOr<std::optional<TakeRecord>> Read() const;

  // Nothing unless the key has been handed out.
  absl::StatusOr<std::optional<TakeRecord>> ReadIfTaken() const;

  // Durable, and in place of any earlier attempt. Only for the holder of the key file's lock.
  absl::Status Begin(const TakeRecord& record) const;
  // Durable. Anyone may call it once the key is gone.
  absl::Status Finish() const;

 private:
  std::string TextOf(const TakeRecord& record) const;
  absl::StatusOr<bool> HasComeBack(const TakeRecord& attempt) const;

  std::filesystem::path fleet_;
  FleetKey key_;
  std::filesystem::path shelf_;
  std::string stem_;
};

}  // namespace keygrove
