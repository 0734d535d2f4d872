#include "base/files/stamp.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"

namespace keygrove {
namespace {

constexpr uint32_t kXfsMagic = 0x58465342;
constexpr uint32_t kZfsMagic = 0x2fc12fc1;
constexpr uint32_t kOverlayMagic = 0x794c7630;

// Others make up inode numbers at each mount, or let a copying tool set the birth time.
constexpr auto kStampingFileSystems =
    std::to_array<uint32_t>({EXT4_SUPER_MAGIC, kXfsMagic, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                             kZfsMagic, TMPFS_MAGIC, kOverlayMagic});

}  // namespace

absl::StatusOr<std::string> StampOf(int fd, const std::filesystem::path& path) {
  struct statfs system = {};
  if (fstatfs(fd, &system) != 0) return FileError("examine", path);
  if (std::ranges::count(kStampingFileSystems, static_cast<uint32_t>(system.f_type)) == 0) {
    return "";
  }
  struct statx facts = {};
  if (statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &facts) != 0) {
    return FileError("examine", path);
  }
  if ((facts.stx_mask & STATX_BTIME) == 0) return "";
  // ext4 gives a freed number out again at once, and birth times tick only every few milliseconds.
  uint64_t generation = 0;
  if (ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 && errno != ENOTTY && errno != ENOSYS &&
      errno != EOPNOTSUPP) {
    return FileError("examine", path);
  }
  return absl::StrCat(absl::Hex(facts.stx_ino, absl::kZeroPad16), "-",
                      absl::Hex(facts.stx_btime.tv_sec, absl::kZeroPad10),
                      absl::Hex(facts.stx_btime.tv_nsec, absl::kZeroPad8), "-",
                      absl::Hex(static_cast<uint32_t>(generation), absl::kZeroPad8));
}

absl::StatusOr<std::string> StampOf(const std::filesystem::path& path) {
  const Descriptor file = OpenAt(AT_FDCWD, path.c_str(), O_RDONLY | O_NONBLOCK);
  if (!file.valid()) return FileError("read", path);
  return StampOf(file.get(), path);
}

}  // namespace keygrove
