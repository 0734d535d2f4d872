#include "service/address.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "schemes/status_macros.h"

namespace keygrove {

absl::StatusOr<std::pair<std::string, std::string>> SplitHostAndPort(std::string_view address) {
  const size_t colon = address.rfind(':');
  std::string_view host = address.substr(0, colon);
  const std::string_view port = colon == std::string_view::npos ? "" : address.substr(colon + 1);
  const bool in_brackets = absl::ConsumePrefix(&host, "[") && absl::ConsumeSuffix(&host, "]");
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

absl::StatusOr<SocketClaim> SocketClaim::Take(std::string_view address) {
  KG_ASSIGN_OR_RETURN(std::filesystem::path path, SocketPathOf(address));
  // A client reads the address as a URI and a server as a path.
  if (path.native().find_first_of("%?#") != std::string::npos) {
    return absl::InvalidArgumentError("a socket path cannot hold %, ? or #");
  }
  if (struct stat facts = {}; lstat(path.c_str(), &facts) == 0 && !S_ISSOCK(facts.st_mode)) {
    return absl::AlreadyExistsError(absl::StrCat(Shown(path), " exists and is not a socket"));
  }
  const std::string lock_path = path.native() + ".lock";
  Descriptor lock(open(lock_path.c_str(), O_CREAT | O_RDWR | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!lock.valid()) return FileError("create", lock_path);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    return absl::UnavailableError(absl::StrCat("another server is listening on ", Shown(path)));
  }
  return SocketClaim(std::move(path), std::move(lock));
}

}  // namespace keygrove
