// What `keygroved restore` does.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/layout.h"

namespace keygrove {

struct Restored {
  std::string backup_time;
  uint64_t records_salvaged = 0;
  uint64_t revocations_salvaged = 0;
  bool lacks_list = false;          // Of revocations, which only the authority can sign.
  bool policy_is_outdated = false;  // As far as the salvaged records tell.
};

// Both folders must be new or empty. Each of `remains` is what is left of the old server: its
// configuration, its state or a copy of its audit log. No server starts from an unfinished restore.
// `if_keys_are_old` is the outcome when the salvaged records show a rotation since the backup.
absl::StatusOr<Restored> Restore(const std::filesystem::path& backup, const ConfigFolder& config,
                                 const StateFolder& state, const std::vector<std::string>& remains,
                                 const absl::Status& if_keys_are_old);

}  // namespace keygrove
