// The two kinds of address: "HOST:PORT" and "unix:PATH".
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace keygrove {

// An IPv6 address stands in brackets, which the host is given without.
absl::StatusOr<std::pair<std::string, std::string>> SplitHostAndPort(std::string_view address);

// "unix:PATH", "unix://PATH" or a path with a slash in it.
bool IsSocketAddress(std::string_view address);
absl::StatusOr<std::filesystem::path> SocketPathOf(std::string_view address);

std::string GrpcTarget(const std::filesystem::path& socket);

}  // namespace keygrove
