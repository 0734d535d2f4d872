// Keeps a stream that must be read again: its start in memory, and the rest in a file with no name.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <utility>

#include "base/files/file_io.h"

namespace keygrove {

// Not for secrets.
class StreamCopy {
 public:
  StreamCopy(std::filesystem::path folder, size_t most_in_memory)
      : folder_(std::move(folder)), most_in_memory_(most_in_memory) {}

  // In TMPDIR. A message of ordinary size never touches the disk.
  static StreamCopy Temporary();

  uint64_t size() const { return size_; }
  bool WouldUseDisk(size_t more) const { return size_ + more > most_in_memory_; }

  // After an error it must not be read.
  absl::Status Append(ByteView piece);
  absl::Status Read(const std::function<void(ByteView)>& take) const;

 private:
  std::filesystem::path folder_;
  size_t most_in_memory_;
  uint64_t size_ = 0;
  Bytes start_;
  Descriptor rest_;
};

}  // namespace keygrove
