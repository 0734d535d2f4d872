// Records that wait in an unnamed temporary file, in the folder that TMPDIR names.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace keygrove {

// Nothing secret may go here.
class Spool {
 public:
  static absl::StatusOr<Spool> Create();

  // Its errors are Unavailable.
  absl::Status Add(std::string_view record);

  // In the order in which they were added.
  absl::Status ForEach(const std::function<absl::Status(const std::string&)>& use) const;

 private:
  explicit Spool(std::filesystem::path folder) : folder_(std::move(folder)) {}

  absl::Status Error(std::string_view action) const;

  std::filesystem::path folder_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_ = {nullptr, &fclose};
  uint64_t records_ = 0;
};

}  // namespace keygrove
