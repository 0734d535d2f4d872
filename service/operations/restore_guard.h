// Tells when operations.db was copied or restored, and so may hold keys that were delivered since.
//
// The database counts each time that keys are destroyed, and a high-water mark follows that count
// before the caller gets its answer. An old database is then behind the mark, and an old or copied
// mark does not have its own stamp.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "keys/marks/mark_store.h"
#include "service/operations/database.h"

namespace keygrove {

// Not thread-safe.
class RestoreGuard {
 public:
  // If the database at `path` is not the one that the mark last saw, it durably withholds all the
  // keys that wait there.
  static absl::StatusOr<RestoreGuard> Open(Database& database, const std::filesystem::path& path);

  // Comes after each change that may have destroyed keys.
  absl::Status Follow(Database& database);

 private:
  RestoreGuard() = default;

  std::unique_ptr<MarkStore> store_;  // Null if no mark can be kept.
  Mark mark_;
};

}  // namespace keygrove
