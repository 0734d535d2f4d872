#include "service/socket_claim.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "rpc/address.h"

namespace keygrove {

absl::StatusOr<SocketClaim> SocketClaim::Take(std::string_view address) {
  KG_ASSIGN_OR_RETURN(std::filesystem::path path, SocketPathOf(address));
  // A client reads the address as a URI and a server as a path.
  if (path.native().find_first_of("%?#") != std::string::npos) {
    return absl::InvalidArgumentError("a socket path cannot hold %, ? or #");
  }
  if (struct stat facts = {}; lstat(path.c_str(), &facts) != 0) {
    if (errno != ENOENT) return FileError("examine", path);
  } else if (!S_ISSOCK(facts.st_mode)) {
    return absl::AlreadyExistsError(absl::StrCat(Shown(path), " exists and is not a socket"));
  }
  const std::string lock_path = path.native() + ".lock";
  Descriptor lock(open(lock_path.c_str(), O_CREAT | O_RDWR | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!lock.valid()) return FileError("create", lock_path);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return FileError("lock", lock_path);
    return absl::UnavailableError(absl::StrCat("another server is listening on ", Shown(path)));
  }
  return SocketClaim(std::move(path), std::move(lock));
}

}  // namespace keygrove
