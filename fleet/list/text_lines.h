// Reads a device list line by line, in UTF-8 or UTF-16 and with any line ending.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/files/file_io.h"
#include "base/text.h"

namespace keygrove {

inline constexpr uint64_t kMaxDevices = 10'000'000;

// With the limit of 1 MiB on a line, these put an end to any endless input.
struct ListLimits {
  uint64_t devices = kMaxDevices;
  // A spreadsheet may save all its 1,048,576 rows, however few are filled.
  uint64_t lines_between_devices = 2'000'000;
  // Room for each device to have its recipient's key in its row.
  uint64_t bytes = uint64_t{64} << 30;
};

struct TextLine {
  uint64_t number = 0;
  std::string text;
  bool goes_on = false;  // Only from NextPiece.
};

class TextLines {
 public:
  // "-" is standard input.
  static absl::StatusOr<TextLines> Open(const std::filesystem::path& path,
                                        const ListLimits& limits);

  // Nothing at the end of the file.
  absl::StatusOr<std::optional<TextLine>> Next();
  // The same, but a line that is too long for Next comes in several pieces.
  absl::StatusOr<std::optional<TextLine>> NextPiece();

  // Makes `lines` the next ones again.
  void PutBack(std::deque<TextLine> lines);

  // Tells it that a device's row starts on this line.
  absl::Status CountDevice(uint64_t line);

 private:
  TextLines(std::filesystem::path path, Descriptor file, const ListLimits& limits);

  absl::Status ReadMore();
  absl::Status Refusal(uint64_t line, std::string_view why) const;

  std::filesystem::path path_;
  Descriptor file_;
  ListLimits limits_;
  TextDecoder decoder_;
  std::string partial_line_;
  bool after_return_ = false;
  bool at_end_ = false;
  uint64_t lines_read_ = 0;
  uint64_t bytes_read_ = 0;
  uint64_t devices_ = 0;
  uint64_t last_device_line_ = 0;
  std::deque<TextLine> ready_;
};

}  // namespace keygrove
