// A link: a small PEM file that names a key and says where it is. It holds no secret.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/wire.h"

namespace keygrove {

// The server keeps a message on its disk until it is whole.
inline constexpr uint64_t kMaxHeldMessageSize = uint64_t{4} << 30;
absl::Status TooLongForHeldKey();

// InvalidArgument unless a server could hold a key of that name.
absl::Status CheckHeldKeyName(std::string_view name);
// The same for a request's id, which may be empty.
absl::Status CheckRequestId(std::string_view id);

// link.proto describes the fields.
struct Link {
  struct Server {
    std::string address;
    std::string identity;
  };

  bool is_held() const { return !servers.empty(); }
  // The one that was given, or else its own.
  std::optional<std::filesystem::path> FolderOfMark(
      const std::optional<std::filesystem::path>& given) const {
    return given.has_value() || state_folder.empty() ? given : state_folder;
  }

  ParameterSet params;
  PublicKey public_key;
  std::string profile;
  std::string name;
  std::vector<Server> servers;
  std::string path;
  std::string state_folder;
};

// With the first three fields. InvalidArgument if they do not fit each other.
absl::StatusOr<Link> LinkToKey(std::string_view params, ByteView public_key, std::string profile);

std::string EncodeLink(const Link& link);

// Nothing if the file's first PEM block is no link, and an error if it is a damaged one.
absl::StatusOr<std::optional<Link>> LinkIn(ByteView file);

// The same for a regular file. Any other path is left to the reader of keys, who says what is
// wrong.
absl::StatusOr<std::optional<Link>> LinkAt(const std::filesystem::path& path);

// FailedPrecondition unless the key that was found is the link's.
absl::Status CheckLeadsTo(const Link& link, const PublicKey& found);

}  // namespace keygrove
