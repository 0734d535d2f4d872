// The two kinds of address: "HOST:PORT" and "unix:PATH".
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "keys/file_io.h"

namespace keygrove {

// An IPv6 address stands in brackets, which the host is given without.
absl::StatusOr<std::pair<std::string, std::string>> SplitHostAndPort(std::string_view address);

// "unix:PATH", "unix://PATH" or a path with a slash in it.
bool IsSocketAddress(std::string_view address);
absl::StatusOr<std::filesystem::path> SocketPathOf(std::string_view address);

std::string GrpcTarget(const std::filesystem::path& socket);

// The sole right to listen at a path. gRPC replaces whatever socket it finds there, even a live
// one, so this holds a lock on PATH.lock.
class SocketClaim {
 public:
  static absl::StatusOr<SocketClaim> Take(std::string_view address);

  const std::filesystem::path& path() const { return path_; }

 private:
  SocketClaim(std::filesystem::path path, Descriptor lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace keygrove
