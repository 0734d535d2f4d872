// Reads a text file of any size line by line, in UTF-8 or UTF-16 and with any line ending.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/file_io.h"
#include "base/text.h"

namespace keygrove {

struct TextLine {
  uint64_t number = 0;
  std::string text;
};

class TextLines {
 public:
  // "-" is standard input.
  static absl::StatusOr<TextLines> Open(const std::filesystem::path& path);

  // Nothing at the end of the file.
  absl::StatusOr<std::optional<TextLine>> Next();

  // Makes `lines` the next ones again.
  void PutBack(std::deque<TextLine> lines);

 private:
  TextLines(std::filesystem::path path, Descriptor file);

  absl::Status ReadMore();

  std::filesystem::path path_;
  Descriptor file_;
  TextDecoder decoder_;
  std::string partial_line_;
  bool after_return_ = false;
  bool at_end_ = false;
  uint64_t lines_read_ = 0;
  std::deque<TextLine> ready_;
};

}  // namespace keygrove
