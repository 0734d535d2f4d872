// The certificate that each caller has last used. It tells who is about to expire, and whom a
// rotation would lock out. docs/reference/formats.md describes the file.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace keygrove {

struct SeenCertificate {
  static absl::StatusOr<SeenCertificate> Of(std::string chain);

  std::string chain;  // As a Claim has it.
  absl::Time start;
  absl::Time expiry;
};

using SeenByCaller = std::map<std::string, SeenCertificate>;

// A missing file has none.
absl::StatusOr<SeenByCaller> ReadCallersSeen(const std::filesystem::path& path);

// Thread-safe.
class CallersSeen {
 public:
  CallersSeen(std::filesystem::path path, SeenByCaller seen)
      : path_(std::move(path)), seen_(std::move(seen)) {}

  void Note(const std::string& caller, const std::string& chain);
  SeenByCaller All();

  // Writes the file if it is out of date.
  absl::Status Store();

 private:
  const std::filesystem::path path_;
  std::mutex storing_;
  uint64_t changes_stored_ = 0;
  std::mutex mutex_;
  SeenByCaller seen_;
  uint64_t changes_ = 0;
};

}  // namespace keygrove
