#include "signing/key_standing.h"

#include <unistd.h>

#include <algorithm>

#include "base/environment.h"
#include "base/status_macros.h"
#include "keys/marks/account_marks.h"
#include "keys/marks/file_mark.h"

namespace keygrove {
namespace {

absl::StatusOr<std::string_view> NameOfOwner(const std::filesystem::path& path,
                                             const Owner& owner) {
  switch (owner.kind) {
    case Owner::Kind::kFile: {
      KG_ASSIGN_OR_RETURN(const std::string stamp, StampOf(path));
      return FitsStamp(owner, stamp) ? "this file" : "another file";
    }
    case Owner::Kind::kAccount:
      return "account";
    case Owner::Kind::kLeaving:
    case Owner::Kind::kArriving:
      return "unfinished move";
    default:
      return "first signer";
  }
}

}  // namespace

absl::StatusOr<KeyStanding> PeekStanding(const std::filesystem::path& path, const StoredKey& stored,
                                         const Owner& owner,
                                         const std::optional<std::string>& state_folder) {
  const PrivateKey& key = stored.key;
  KeyStanding standing = {"mark", stored.spent};
  if (!CountsSignatures(key.params)) return standing;
  if (key.mark_id.empty() || owner.kind != Owner::Kind::kAnyone) {
    KG_ASSIGN_OR_RETURN(standing.owner, NameOfOwner(path, owner));
  }
  standing.is_copy = standing.owner == "another file";
  standing.lacks_mark = !key.mark_id.empty();
  std::optional<std::filesystem::path> folder = AccountFolder();
  if (folder.has_value() && access(folder->c_str(), R_OK | X_OK) != 0) folder.reset();
  if (folder.has_value()) {
    const auto known = AccountMarks(*folder, key.public_key, key.range).Read();
    // Then another key has its one-time keys, and none is left for this one.
    if (!absl::IsFailedPrecondition(known.status())) KG_RETURN_IF_ERROR(known.status());
    standing.reached = std::max(standing.reached, known.ok() ? known->reached : key.range.end);
    if (known.ok() && known->is_away && owner.kind != Owner::Kind::kMoved) standing.is_copy = true;
  }
  if (state_folder.has_value()) folder = *state_folder;
  if (!folder.has_value()) return standing;
  KG_ASSIGN_OR_RETURN(const std::optional<Mark> mark, PeekMarkFile(MarkPathOf(*folder, key)));
  standing.lacks_mark = standing.lacks_mark && mark.value_or(Mark()).id != key.mark_id;
  if (state_folder.has_value() && standing.lacks_mark) {
    return NotItsMark(Shown(*folder), mark.has_value() ? "another one" : "no mark for it");
  }
  standing.reached =
      std::min(std::max(standing.reached, mark.value_or(Mark()).index), key.range.end);
  return standing;
}

}  // namespace keygrove
