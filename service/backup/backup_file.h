// A backup's file: a title, then each file after a line that names it, and last a digest of all
// that. docs/reference/formats.md describes it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "base/crypto/sha256.h"
#include "base/files/staged_file.h"
#include "base/json_line.h"

namespace keygrove {

class BackupWriter {
 public:
  // `folder` must outlive it. The file gets its name only in Finish, and replaces no other.
  static absl::StatusOr<BackupWriter> Begin(const Folder& folder, const std::string& name);

  // As much of the file as it had when it was opened. False if there is no such file.
  absl::StatusOr<bool> Add(const std::string& name, const std::filesystem::path& path);
  absl::Status Finish();

 private:
  explicit BackupWriter(StagedFile file) : file_(std::move(file)) {}
  absl::Status Write(ByteView bytes);

  StagedFile file_;
  RunningSha256 digest_;
};

struct BackupEntry {
  std::filesystem::path name;  // Relative, and never with "..".
  mode_t mode = 0;
  // Writes its content there.
  std::function<absl::Status(int fd, const std::filesystem::path& path)> copy_to;
};

struct BackupFacts {
  std::string time;
  std::string sha256;
};

// Calls `take` only once the whole file has passed its digest.
absl::StatusOr<BackupFacts> ReadBackup(const std::filesystem::path& path,
                                       const std::function<absl::Status(const BackupEntry&)>& take);

}  // namespace keygrove
