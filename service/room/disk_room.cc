#include "service/room/disk_room.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/files/creation.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

// SQLite's log grows to 4 MiB and one transaction, and all that may have to move into the database
// before the first deletion can be written.
constexpr uint64_t kReserveBytes = 8 << 20;
constexpr uint64_t kFirstDrawBytes = 64 << 10;

// Whatever errno says, the caller of an RPC is not to blame.
absl::Status ReserveError(std::string_view action, const std::filesystem::path& path) {
  return absl::UnavailableError(FileError(action, path).message());
}

}  // namespace

absl::StatusOr<DiskRoom::Sizes> DiskRoom::Measure() {
  struct stat facts = {};
  // An operator who needs room may well have removed the file.
  if (!file_.valid() || fstat(file_.get(), &facts) != 0 || facts.st_nlink == 0) {
    file_ = Descriptor();
    file_ = CreateAt(AT_FDCWD, path_, O_CREAT | O_RDWR | O_NOFOLLOW, 0600, Contents::kNoSecrets);
    if (!file_.valid() || fstat(file_.get(), &facts) != 0) return ReserveError("open", path_);
  }
  struct statvfs disk = {};
  if (fstatvfs(file_.get(), &disk) != 0) return ReserveError("measure the disk of", path_);
  // Some file systems, such as ramfs, have no size.
  return Sizes{static_cast<uint64_t>(facts.st_size),
               disk.f_blocks == 0 ? uint64_t{INT64_MAX} : disk.f_bavail * disk.f_frsize};
}

absl::Status DiskRoom::Check(uint64_t bytes) {
  if (path_.empty()) return absl::OkStatus();
  const std::scoped_lock lock(mutex_);
  KG_ASSIGN_OR_RETURN(const Sizes sizes, Measure());
  const uint64_t missing = kReserveBytes - std::min(sizes.reserved, kReserveBytes);
  if (missing > 0 && sizes.free >= missing + kFirstDrawBytes) {
    errno = posix_fallocate(file_.get(), 0, kReserveBytes);
    if (errno != 0) return ReserveError("set room aside in", path_);
  }
  if (sizes.free >= missing + std::max(bytes, kFirstDrawBytes)) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "the server's disk has too little room; ask for fewer keys, or acknowledge or cancel others");
}

bool DiskRoom::Draw(uint64_t bytes, uint64_t floor) {
  const std::scoped_lock lock(mutex_);
  const absl::StatusOr<Sizes> sizes = Measure();
  if (!sizes.ok() || sizes->free >= kReserveBytes || sizes->reserved <= floor) return false;
  return ftruncate(file_.get(), sizes->reserved - std::min(bytes, sizes->reserved - floor)) == 0;
}

absl::Status DiskRoom::WithReserve(Purpose purpose, const std::function<absl::Status()>& write) {
  const uint64_t floor = purpose == Purpose::kFreeing ? 0 : kReserveBytes / 8 * 7;
  absl::Status status = write();
  for (uint64_t bytes = kFirstDrawBytes; bytes <= kReserveBytes; bytes *= 2) {
    if (!absl::IsUnavailable(status) || path_.empty() || !Draw(bytes, floor)) break;
    status = write();
  }
  return status;
}

}  // namespace keygrove
