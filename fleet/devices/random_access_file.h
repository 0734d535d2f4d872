// A file of which only a few places are read.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "base/files/file_io.h"

namespace keygrove {

class RandomAccessFile {
 public:
  // Nothing if there is no such file.
  static absl::StatusOr<std::optional<RandomAccessFile>> Open(const std::filesystem::path& path);

  int fd() const { return file_.get(); }
  uint64_t size() const { return size_; }

  // Fewer bytes only where the file ends.
  absl::StatusOr<Bytes> Read(uint64_t offset, size_t size) const;

 private:
  RandomAccessFile(std::filesystem::path path, Descriptor file, uint64_t size)
      : path_(std::move(path)), file_(std::move(file)), size_(size) {}

  std::filesystem::path path_;
  Descriptor file_;
  uint64_t size_;
};

}  // namespace keygrove
