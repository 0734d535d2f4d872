#include "base/files/file_io.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <array>
#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/text.h"

namespace keygrove {

namespace fs = std::filesystem;

std::string Shown(const fs::path& path) {
  return IsPrintable(path.native()) ? absl::Utf8SafeCHexEscape(path.native())
                                    : absl::CHexEscape(path.native());
}

absl::Status FileError(std::string_view action, const fs::path& path, int error) {
  const std::string message = absl::StrCat("cannot ", action, " ", Shown(path), ": ",
                                           std::generic_category().message(error));
  switch (error) {
    case EEXIST:
      return absl::AlreadyExistsError(message);
    case EACCES:
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOENT:
    case ENOTDIR:
    case EPERM:
    case EROFS:
      return absl::InvalidArgumentError(message);
    default:
      return absl::UnavailableError(message);
  }
}

absl::Status AboutFile(const fs::path& path, const absl::Status& status) {
  return Reworded(status, absl::StrCat(Shown(path), ": ", status.message()));
}

absl::StatusOr<bool> Exists(const fs::path& path) {
  struct stat facts = {};
  if (lstat(path.c_str(), &facts) == 0) return true;
  if (errno == ENOENT) return false;
  return FileError("examine", path);
}

Descriptor::~Descriptor() {
  if (valid()) close(fd_);
}

Descriptor OpenAt(int folder, const char* name, int flags, mode_t mode) {
  // These take no writes, so the file does not have such a number even for an instant.
  std::array<Descriptor, STDERR_FILENO + 1> stand_ins;
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) stand_ins[stream] = Descriptor(open("/", O_PATH | O_CLOEXEC));
  }
  Descriptor file(openat(folder, name, flags | O_CLOEXEC, mode));
  if (!file.valid() || file.get() > STDERR_FILENO) return file;
  // Another thread has freed that number meanwhile.
  return Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

absl::StatusOr<SecretBytes> ReadAll(const Descriptor& file, const fs::path& path, size_t max_size) {
  const auto too_large = [&] {
    return absl::InvalidArgumentError(
        absl::StrCat(Shown(path), " is too large: the limit is ", max_size, " bytes"));
  };
  SecretBytes buffer(std::min<size_t>(max_size + 1, 8192));
  size_t size = 0;
  while (size <= max_size) {
    if (size == buffer.size()) {
      struct stat facts = {};
      if (fstat(file.get(), &facts) != 0) return FileError("examine", path);
      if (std::cmp_greater(facts.st_size, max_size)) return too_large();
      SecretBytes larger(std::min(max_size + 1, 4 * size));
      std::ranges::copy(buffer.Reveal(), larger.RevealMutable().begin());
      buffer = std::move(larger);
    }
    const ssize_t got =
        read(file.get(), buffer.RevealMutable().data() + size, buffer.size() - size);
    if (got == 0) return SecretBytes(buffer.Reveal().first(size));
    if (got < 0 && errno != EINTR) return FileError("read", path);
    size += std::max<ssize_t>(got, 0);
  }
  return too_large();
}

absl::StatusOr<SecretBytes> ReadFile(const fs::path& path, size_t max_size) {
  const Descriptor file = OpenAt(AT_FDCWD, path.c_str(), O_RDONLY);
  if (!file.valid()) return FileError("read", path);
  return ReadAll(file, path, max_size);
}

absl::Status WriteAll(int fd, const fs::path& path, ByteView content) {
  while (!content.empty()) {
    const ssize_t written = write(fd, content.data(), content.size());
    if (written < 0 && errno != EINTR) return FileError("write", path);
    content.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return absl::OkStatus();
}

}  // namespace keygrove
