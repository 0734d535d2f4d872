#include "base/files/line_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/files/folder.h"
#include "base/status_macros.h"

namespace keygrove {

absl::StatusOr<LineFileEnd> ForEachLine(
    const std::filesystem::path& path, const std::function<absl::Status(std::string_view)>& take,
    const std::function<void(absl::Span<const std::string_view>)>& preview) {
  constexpr size_t kChunk = 256 << 10;
  constexpr size_t kLongestLine = 4 << 20;
  const Descriptor file = OpenAt(AT_FDCWD, path.c_str(), O_RDONLY);
  if (!file.valid()) return FileError("read", path);
  LineFileEnd end;
  uint64_t number = 1;
  const auto at_line = [&](const absl::Status& status) {
    return Reworded(status, absl::StrCat(Shown(path), " line ", number, ": ", status.message()));
  };
  for (std::string buffer; buffer.size() <= kLongestLine;) {
    end.torn_bytes = buffer.size();
    buffer.resize(end.torn_bytes + kChunk);
    const ssize_t got = TEMP_FAILURE_RETRY(read(file.get(), &buffer[end.torn_bytes], kChunk));
    if (got < 0) return FileError("read", path);
    if (got == 0) return end;
    buffer.resize(end.torn_bytes + got);
    size_t start = 0;
    std::vector<std::string_view> lines;
    for (size_t stop = 0; (stop = buffer.find('\n', start)) != std::string::npos;
         start = stop + 1) {
      lines.push_back(std::string_view(buffer).substr(start, stop - start));
    }
    if (preview) preview(lines);
    for (const std::string_view line : lines) {
      if (const absl::Status status = take(line); !status.ok()) return at_line(status);
      ++number;
    }
    end.whole_bytes += start;
    buffer.erase(0, start);
  }
  return at_line(absl::DataLossError("it is longer than any line that Keygrove writes"));
}

absl::StatusOr<LineAppender> LineAppender::Open(const std::filesystem::path& path, uint64_t size,
                                                mode_t mode) {
  Descriptor file =
      CreateAt(AT_FDCWD, path, O_WRONLY | O_APPEND | O_CREAT, mode, Contents::kNoSecrets);
  if (!file.valid()) return FileError("write", path);
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path.parent_path()));
  KG_RETURN_IF_ERROR(folder.Sync());
  LineAppender appender(path, std::move(file), size);
  KG_RETURN_IF_ERROR(appender.CutBack());
  return appender;
}

absl::Status LineAppender::CutBack() {
  if (has_stray_bytes_ && ftruncate(file_.get(), size_) != 0) return FileError("truncate", path_);
  has_stray_bytes_ = false;
  return absl::OkStatus();
}

absl::Status LineAppender::Append(std::string_view lines) {
  KG_RETURN_IF_ERROR(CutBack());
  if (struct stat facts = {}; fstat(file_.get(), &facts) != 0 || facts.st_nlink == 0 ||
                              std::cmp_not_equal(facts.st_size, size_)) {
    return AboutFile(path_, absl::UnavailableError("another program has removed or changed it"));
  }
  absl::Status status = WriteAll(file_.get(), path_, AsBytes(lines));
  if (status.ok() && fsync(file_.get()) != 0) status = FileError("sync", path_);
  if (status.ok()) {
    size_ += lines.size();
  } else {
    has_stray_bytes_ = true;
    CutBack().IgnoreError();  // The next call tries again.
  }
  return status;
}

}  // namespace keygrove
