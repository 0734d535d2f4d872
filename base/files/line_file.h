// Files of lines that only grow: the audit log and a fleet's manifest.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/files/file_io.h"

namespace keygrove {

struct LineFileEnd {
  uint64_t whole_bytes = 0;  // Up to the last newline.
  uint64_t torn_bytes = 0;   // After it, as a crash in mid-write leaves them.
};

// Calls `take` with each whole line, without its newline. An error from it ends the reading, and
// comes back with the path and the line's number. `preview` first sees some hundred lines at once,
// and `take` then gets just those.
absl::StatusOr<LineFileEnd> ForEachLine(
    const std::filesystem::path& path, const std::function<absl::Status(std::string_view)>& take,
    const std::function<void(absl::Span<const std::string_view>)>& preview = nullptr);

class LineAppender {
 public:
  // Creates the file if need be, and cuts it to `size`.
  static absl::StatusOr<LineAppender> Open(const std::filesystem::path& path, uint64_t size,
                                           mode_t mode);

  uint64_t size() const { return size_; }

  // Durable. After an error none of `lines` counts, and a later call can still succeed.
  absl::Status Append(std::string_view lines);

 private:
  LineAppender(std::filesystem::path path, Descriptor file, uint64_t size)
      : path_(std::move(path)), file_(std::move(file)), size_(size) {}

  absl::Status CutBack();

  std::filesystem::path path_;
  Descriptor file_;
  uint64_t size_;
  bool has_stray_bytes_ = true;
};

}  // namespace keygrove
