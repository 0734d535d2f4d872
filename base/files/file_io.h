// Descriptors, errors about files, and reading files that may hold secrets.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include <sys/types.h>
#include <cerrno>
#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "base/secret.h"

namespace keygrove {

// A path as an error or a log shows it, with control characters escaped.
std::string Shown(const std::filesystem::path& path);

// "cannot ACTION PATH: " and the error's text. InvalidArgument where the path is to blame,
// Unavailable where the system is (a full disk, an I/O error).
absl::Status FileError(std::string_view action, const std::filesystem::path& path,
                       int error = errno);

// The same status, with the path before its message.
absl::Status AboutFile(const std::filesystem::path& path, const absl::Status& status);

// True also for a symbolic link that leads nowhere. Only "no such file" is false: after any other
// failure nothing is known, and that is an error.
absl::StatusOr<bool> Exists(const std::filesystem::path& path);

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

 private:
  int fd_;
};

// As openat, but never with the number of a standard stream. A program that has closed those would
// otherwise write its messages into the file.
Descriptor OpenAt(int folder, const char* name, int flags, mode_t mode = 0);

// Reads to the end, also from a pipe, through no buffer that is not wiped.
absl::StatusOr<SecretBytes> ReadAll(const Descriptor& file, const std::filesystem::path& path,
                                    size_t max_size);
absl::StatusOr<SecretBytes> ReadFile(const std::filesystem::path& path, size_t max_size);

absl::Status WriteAll(int fd, const std::filesystem::path& path, ByteView content);

}  // namespace keygrove
