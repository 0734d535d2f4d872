#include "client/fleet/text_lines.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "base/text.h"

namespace keygrove {
namespace {

constexpr size_t kChunk = 64 << 10;
constexpr size_t kLongestLine = 1 << 20;
constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
constexpr std::string_view kLittleEndian = "\xff\xfe";
constexpr std::string_view kBigEndian = "\xfe\xff";

// Takes any mark off `start`, and returns the one that it has or should have.
std::string TakeByteOrderMark(std::string& start) {
  for (const std::string_view mark : {kUtf8Mark, kLittleEndian, kBigEndian}) {
    if (!start.starts_with(mark)) continue;
    start.erase(0, mark.size());
    return std::string(mark == kUtf8Mark ? "" : mark);
  }
  if (start.size() < 2 || (start[0] == 0) == (start[1] == 0)) return "";
  return std::string(start[0] == 0 ? kBigEndian : kLittleEndian);
}

}  // namespace

absl::StatusOr<TextLines> TextLines::Open(const std::filesystem::path& path) {
  Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return FileError("read", path);
  return TextLines(path, std::move(file));
}

absl::StatusOr<std::optional<TextLine>> TextLines::Next() {
  while (ready_.empty() && !at_end_) KG_RETURN_IF_ERROR(ReadMore());
  if (ready_.empty()) return std::nullopt;
  TextLine line = std::move(ready_.front());
  ready_.pop_front();
  return line;
}

void TextLines::PutBack(std::deque<TextLine> lines) {
  std::ranges::move(ready_, std::back_inserter(lines));
  ready_ = std::move(lines);
}

absl::StatusOr<std::string> TextLines::DecodeWhatIsWhole() {
  if (!byte_order_mark_.has_value()) {
    if (undecoded_.size() < 4 && !at_end_) return "";
    if (undecoded_.starts_with("PK\x03\x04") || undecoded_.starts_with("\xd0\xcf\x11\xe0")) {
      return absl::InvalidArgumentError("this is a workbook or an archive; save the sheet as CSV");
    }
    byte_order_mark_ = TakeByteOrderMark(undecoded_);
  }
  if (byte_order_mark_->empty()) return std::exchange(undecoded_, {});
  size_t size = at_end_ ? undecoded_.size() : undecoded_.size() / 2 * 2;
  const size_t last_high_byte = size - (*byte_order_mark_ == kBigEndian ? 2 : 1);
  const bool splits_a_pair = !at_end_ && size > 0 && (undecoded_[last_high_byte] & 0xfc) == 0xd8;
  if (splits_a_pair) size -= 2;
  KG_ASSIGN_OR_RETURN(const SecretBytes text,
                      ToUtf8(AsBytes(*byte_order_mark_ + undecoded_.substr(0, size))));
  undecoded_.erase(0, size);
  return std::string(AsText(text.Reveal()));
}

absl::Status TextLines::ReadMore() {
  std::string chunk(kChunk, 0);
  const ssize_t got = TEMP_FAILURE_RETRY(read(file_.get(), chunk.data(), chunk.size()));
  if (got < 0) return FileError("read", path_);
  at_end_ = got == 0;
  undecoded_.append(chunk, 0, got);
  const absl::StatusOr<std::string> text = DecodeWhatIsWhole();
  if (!text.ok()) return AboutFile(path_, text.status());
  for (const char c : *text) {
    if (std::exchange(after_return_, c == '\r') && c == '\n') continue;
    if (c == '\r' || c == '\n') {
      ready_.push_back({++lines_read_, std::exchange(partial_line_, {})});
    } else {
      partial_line_ += c;
    }
  }
  if (partial_line_.size() > kLongestLine) {
    return absl::InvalidArgumentError(
        absl::StrCat(Shown(path_), " line ", lines_read_ + 1, ": it is longer than 1 MiB"));
  }
  if (at_end_ && !partial_line_.empty()) ready_.push_back({++lines_read_, partial_line_});
  return absl::OkStatus();
}

}  // namespace keygrove
