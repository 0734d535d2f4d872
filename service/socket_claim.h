// Keeps two servers from listening on one Unix socket.
#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "base/files/folder.h"

namespace keygrove {

// The sole right to listen at `path`, for as long as the result lives. gRPC replaces whatever
// socket it finds there, even a live one, so the result holds a lock on PATH.lock.
absl::StatusOr<Folder> ClaimSocket(const std::filesystem::path& path);

}  // namespace keygrove
