// A fleet is its owner's alone, unless its folder has mode 2770. Then all that is made in it is for
// that folder's group too, whatever the umask of the station that makes it.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "base/files/line_file.h"
#include "base/files/staged_file.h"

namespace keygrove {

// The fleet's own folder. A new fleet is shared if it is made under umask 007 with a set-gid bit.
absl::StatusOr<Folder> CreateFleetTop(const std::filesystem::path& path);

// Of the fleet's folder, or of one that CreateFleetFolder has made.
absl::StatusOr<bool> IsShared(const Folder& folder);

// While it lives, the umask takes nothing from a shared folder's group. A mode that was set
// afterwards would be lost in a crash, and one station would have locked the others out.
class GroupAccess {
 public:
  static absl::StatusOr<GroupAccess> In(const Folder& folder);

  GroupAccess(GroupAccess&&) = default;
  ~GroupAccess();

  // For a new file that would otherwise have `usual`.
  mode_t FileMode(mode_t usual) const { return lock_.owns_lock() ? 0660 : usual; }

 private:
  GroupAccess() = default;

  std::unique_lock<std::mutex> lock_;  // The umask is the whole process's.
  mode_t earlier_umask_ = 0;
};

// These are Folder::Create, Folder::TryLock, LineAppender::Open and ReplaceFileIn within a fleet.
absl::StatusOr<Folder> CreateFleetFolder(const std::filesystem::path& path,
                                         Contents contents = Contents::kSecrets);
absl::StatusOr<bool> TryLockFleet(const Folder& fleet);
absl::StatusOr<LineAppender> OpenFleetLines(const Folder& fleet, const std::string& name,
                                            uint64_t size);
absl::Status ReplaceFleetFile(const Folder& folder, NewFile file,
                              const std::string& hidden_name = "");

// For a private file that is about to move into a shared folder.
absl::Status GiveToGroup(const Folder& folder, const std::string& name);

}  // namespace keygrove
