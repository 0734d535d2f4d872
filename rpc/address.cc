#include "rpc/address.h"

#include <sys/un.h>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/files/file_io.h"

namespace keygrove {

absl::StatusOr<std::pair<std::string, std::string>> SplitHostAndPort(std::string_view address) {
  const size_t colon = address.rfind(':');
  std::string_view host = address.substr(0, colon);
  const std::string_view port = colon == std::string_view::npos ? "" : address.substr(colon + 1);
  const bool in_brackets = host.starts_with('[') && host.ends_with(']');
  if (in_brackets) host = host.substr(1, host.size() - 2);
  const auto is_allowed = [&](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_' || (in_brackets && c == ':');
  };
  if (uint32_t number = 0; host.empty() || !std::ranges::all_of(host, is_allowed) ||
                           !absl::SimpleAtoi(port, &number) || number > UINT16_MAX) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", Shown(address), "\" is neither HOST:PORT nor unix:PATH"));
  }
  return std::pair(std::string(host), std::string(port));
}

bool IsSocketAddress(std::string_view address) {
  return address.starts_with("unix:") || address.find('/') < address.find(':');
}

absl::StatusOr<std::filesystem::path> SocketPathOf(std::string_view address) {
  std::string_view path = address;
  if (!absl::ConsumePrefix(&path, "unix://")) absl::ConsumePrefix(&path, "unix:");
  if (path.empty()) return absl::InvalidArgumentError("the socket's path is empty");
  if (constexpr size_t kLimit = sizeof(sockaddr_un::sun_path) - 1; path.size() > kLimit) {
    return absl::InvalidArgumentError(
        absl::StrCat("the socket path ", Shown(path), " is longer than ", kLimit, " bytes"));
  }
  return path;
}

std::string GrpcTarget(const std::filesystem::path& socket) {
  return absl::StrCat("unix:", socket.lexically_normal().native());
}

}  // namespace keygrove
