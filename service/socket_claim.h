// Keeps two servers from listening on one Unix socket.
#pragma once

#include <filesystem>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "base/files/folder.h"

namespace keygrove {

// The sole right to listen at a path. gRPC replaces whatever socket it finds there, even a live
// one, so this holds a lock on PATH.lock.
class SocketClaim {
 public:
  static absl::StatusOr<SocketClaim> Take(std::string_view address);

  const std::filesystem::path& path() const { return path_; }

 private:
  SocketClaim(std::filesystem::path path, Folder lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  std::filesystem::path path_;
  Folder lock_;
};

}  // namespace keygrove
