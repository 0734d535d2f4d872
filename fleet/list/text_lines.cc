#include "fleet/list/text_lines.h"

#include <fcntl.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr size_t kChunk = 64 << 10;
constexpr size_t kLongestLine = 1 << 20;
}  // namespace

TextLines::TextLines(std::filesystem::path path, Descriptor file, const ListLimits& limits)
    : path_(std::move(path)), file_(std::move(file)), limits_(limits) {}

absl::StatusOr<TextLines> TextLines::Open(const std::filesystem::path& path,
                                          const ListLimits& limits) {
  Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return FileError("read", path);
  return TextLines(path, std::move(file), limits);
}

absl::StatusOr<std::optional<TextLine>> TextLines::Next() {
  KG_ASSIGN_OR_RETURN(std::optional<TextLine> line, NextPiece());
  if (line.has_value() && line->goes_on) return Refusal(line->number, "it is longer than 1 MiB");
  return line;
}

absl::StatusOr<std::optional<TextLine>> TextLines::NextPiece() {
  while (ready_.empty() && !at_end_) KG_RETURN_IF_ERROR(ReadMore());
  if (ready_.empty()) return std::nullopt;
  TextLine line = std::move(ready_.front());
  ready_.pop_front();
  if (line.number - last_device_line_ > limits_.lines_between_devices) {
    return Refusal(line.number,
                   absl::StrCat("a list may go on for up to ", limits_.lines_between_devices,
                                " lines without a device"));
  }
  return line;
}

absl::Status TextLines::CountDevice(uint64_t line) {
  last_device_line_ = line;
  if (++devices_ <= limits_.devices) return absl::OkStatus();
  return Refusal(line, absl::StrCat("a list holds up to ", limits_.devices, " devices"));
}

absl::Status TextLines::Refusal(uint64_t line, std::string_view why) const {
  return absl::InvalidArgumentError(absl::StrCat(Shown(path_), " line ", line, ": ", why));
}

void TextLines::PutBack(std::deque<TextLine> lines) {
  std::ranges::move(ready_, std::back_inserter(lines));
  ready_ = std::move(lines);
}

absl::Status TextLines::ReadMore() {
  Bytes piece(kChunk);
  const ssize_t got = TEMP_FAILURE_RETRY(read(file_.get(), piece.data(), piece.size()));
  if (got < 0) return FileError("read", path_);
  at_end_ = got == 0;
  const absl::StatusOr<SecretBytes> chunk = decoder_.Decode(ByteView(piece).first(got), at_end_);
  if (!chunk.ok()) return AboutFile(path_, chunk.status());
  const std::string_view text = AsText(chunk->Reveal());
  const bool at_start = bytes_read_ == 0;
  if (at_start && (text.starts_with("PK\x03\x04") || text.starts_with("\xd0\xcf\x11\xe0"))) {
    return AboutFile(path_, absl::InvalidArgumentError(
                                "this is a workbook or an archive; save the sheet as CSV"));
  }
  for (const char c : text) {
    if (std::exchange(after_return_, c == '\r') && c == '\n') continue;
    if (c == '\r' || c == '\n') {
      ready_.push_back({++lines_read_, std::exchange(partial_line_, {})});
    } else {
      partial_line_ += c;
    }
  }
  if (partial_line_.size() > kLongestLine) {
    ready_.push_back({lines_read_ + 1, std::exchange(partial_line_, {}), /*goes_on=*/true});
  }
  bytes_read_ += text.size();
  if (bytes_read_ > limits_.bytes) {
    return Refusal(lines_read_ + 1, absl::StrCat("a list holds up to ", limits_.bytes, " bytes"));
  }
  if (at_end_ && !partial_line_.empty()) ready_.push_back({++lines_read_, partial_line_});
  return absl::OkStatus();
}

}  // namespace keygrove
