#include "service/socket_claim.h"

#include <sys/stat.h>

#include <cerrno>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace keygrove {

absl::StatusOr<Folder> ClaimSocket(const std::filesystem::path& path) {
  // A client reads the address as a URI and a server as a path.
  if (path.native().find_first_of("%?#") != std::string::npos) {
    return absl::InvalidArgumentError("a socket path cannot hold %, ? or #");
  }
  if (struct stat facts = {}; lstat(path.c_str(), &facts) != 0) {
    if (errno != ENOENT) return FileError("examine", path);
  } else if (!S_ISSOCK(facts.st_mode)) {
    return absl::AlreadyExistsError(absl::StrCat(Shown(path), " exists and is not a socket"));
  }
  KG_ASSIGN_OR_RETURN(Folder folder, Folder::Open(path.parent_path()));
  KG_ASSIGN_OR_RETURN(const bool is_locked, folder.TryLock(path.filename().native() + ".lock"));
  if (is_locked) return folder;
  return absl::UnavailableError(absl::StrCat("another server is listening on ", Shown(path)));
}

}  // namespace keygrove
