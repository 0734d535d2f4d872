#include "fleet/devices/random_access_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace keygrove {

absl::StatusOr<std::optional<RandomAccessFile>> RandomAccessFile::Open(
    const std::filesystem::path& path) {
  Descriptor file = OpenAt(AT_FDCWD, path.c_str(), O_RDONLY);
  if (!file.valid() && errno == ENOENT) return std::nullopt;
  struct stat facts = {};
  if (!file.valid() || fstat(file.get(), &facts) != 0) return FileError("read", path);
  return RandomAccessFile(path, std::move(file), facts.st_size);
}

absl::StatusOr<Bytes> RandomAccessFile::Read(uint64_t offset, size_t size) const {
  Bytes bytes(offset < size_ ? std::min<uint64_t>(size, size_ - offset) : 0);
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t got =
        TEMP_FAILURE_RETRY(pread(file_.get(), &bytes[done], bytes.size() - done, offset + done));
    if (got < 0) return FileError("read", path_);
    if (got == 0) bytes.resize(done);
    done += got;
  }
  return bytes;
}

}  // namespace keygrove
