#include "service/operations/restore_guard.h"

#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/crypto/sha256.h"
#include "base/status_macros.h"
#include "keys/marks/account.h"
#include "keys/marks/file_mark.h"

namespace keygrove {
namespace {

// Beside the database, unless a copy of that folder would pass for the original.
absl::StatusOr<std::optional<std::filesystem::path>> PlaceOfMark(
    const std::filesystem::path& database) {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::canonical(database, error).parent_path();
  if (error) return FileError("examine", database, error.value());
  // Closing a descriptor of the database itself would drop SQLite's lock.
  KG_ASSIGN_OR_RETURN(const std::string stamp, StampOf(folder));
  if (!stamp.empty()) return folder / "operations.mark";
  KG_ASSIGN_OR_RETURN(const std::optional<std::filesystem::path> account, OpenAccount());
  if (!account.has_value()) return std::nullopt;
  return *account / absl::StrCat("server-", Sha256Hex(AsBytes(folder.native())), ".mark");
}

absl::StatusOr<Mark> ReadTally(Database& database) {
  Mark tally;
  KG_RETURN_IF_ERROR(
      database.Run("SELECT count, mark FROM tally", {}, [&](const Database::Row& row) {
        tally = {static_cast<uint64_t>(row.Integer(0)), std::string(row.Text(1))};
      }));
  return tally;
}

absl::Status WithholdWaitingKeys(Database& database) {
  return database.Transact([&] {
    return database.Run(
        "REPLACE INTO withheld SELECT id FROM operations WHERE keys_ready > keys_acknowledged");
  });
}

}  // namespace

absl::StatusOr<RestoreGuard> RestoreGuard::Open(Database& database,
                                                const std::filesystem::path& path) {
  RestoreGuard guard;
  KG_ASSIGN_OR_RETURN(const std::optional<std::filesystem::path> place, PlaceOfMark(path));
  if (!place.has_value()) {
    KG_RETURN_IF_ERROR(WithholdWaitingKeys(database));
    return guard;
  }
  KG_ASSIGN_OR_RETURN(guard.store_, OpenMarkFile(*place, 0, MarkNeed::kEvenCopy, nullptr));
  KG_ASSIGN_OR_RETURN(guard.mark_, ReadMark(*guard.store_));
  KG_ASSIGN_OR_RETURN(const Mark tally, ReadTally(database));
  // A database of an earlier release has no mark yet.
  const bool knows_mark = !tally.id.empty();
  if (guard.mark_.index > tally.index || (knows_mark && tally.id != guard.mark_.id)) {
    KG_RETURN_IF_ERROR(WithholdWaitingKeys(database));
  } else if (knows_mark) {
    KG_RETURN_IF_ERROR(guard.Follow(database));
    return guard;
  }
  KG_RETURN_IF_ERROR(BindMark(*guard.store_, guard.mark_, tally.index));
  KG_RETURN_IF_ERROR(database.Transact([&] {
    return database.Run("UPDATE tally SET mark = ?, count = ?",
                        {guard.mark_.id, guard.mark_.index.Low64()});
  }));
  return guard;
}

absl::Status RestoreGuard::Follow(Database& database) {
  if (store_ == nullptr) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const Mark tally, ReadTally(database));
  if (tally.index == mark_.index) return absl::OkStatus();
  // A failed write may have taken effect.
  KG_ASSIGN_OR_RETURN(mark_, ReadMark(*store_));
  return RaiseMark(*store_, mark_, tally.index);
}

}  // namespace keygrove
