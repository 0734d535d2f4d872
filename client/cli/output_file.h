// A file that a command will write, checked before anything is spent on its content.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/bytes.h"
#include "base/files/file_io.h"

namespace keygrove {

class OutputFile {
 public:
  // "-" is standard output. A file that exists is refused unless it is empty or `may_replace` says
  // so of its content.
  static absl::StatusOr<OutputFile> Check(
      const std::filesystem::path& path,
      const std::function<bool(ByteView)>& may_replace = nullptr);

  // The same for one of many. `tried` keeps the real name of each folder that has taken a file.
  using TriedFolders = std::map<std::filesystem::path, std::filesystem::path>;
  static absl::StatusOr<OutputFile> Check(const std::filesystem::path& path,
                                          const std::function<bool(ByteView)>& may_replace,
                                          TriedFolders& tried);

  // With links resolved, so that two names of one file compare equal.
  const std::filesystem::path& path() const { return path_; }

  // A regular file is written whole and durably, or not at all.
  absl::Status Write(ByteView content) const;

  // The same for up to kMostStagedFiles, on all cores and with shared syncs. The files get their
  // names in order, and `written` counts those that are durable.
  static absl::Status WriteEach(absl::Span<const OutputFile> files,
                                absl::Span<const Bytes> contents, size_t& written);

  // The same for content that is too large to hold. After an error a stream may have got a part.
  using Sink = std::function<absl::Status(std::string_view piece)>;
  absl::Status WriteInPieces(const std::function<absl::Status(const Sink&)>& produce) const;

 private:
  enum class Kind : uint8_t { kNew, kReplaced, kStream };
  OutputFile(std::filesystem::path path, Kind kind) : path_(std::move(path)), kind_(kind) {}

  absl::StatusOr<Descriptor> OpenStream() const;

  std::filesystem::path path_;
  Kind kind_;
};

}  // namespace keygrove
