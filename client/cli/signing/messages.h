// The files that `sign` and `verify` work on, each with its signature's.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/program/flags.h"
#include "schemes/core/message.h"

namespace keygrove {

struct MessageFile {
  std::filesystem::path message;
  std::filesystem::path signature;
};

struct MessageFlags {
  std::vector<std::string> files;
  std::vector<std::string> more_files;
  std::vector<std::string> signatures;
  std::optional<std::string> folder;

  std::optional<std::string> context;
  std::optional<std::string> context_hex;
  std::string prehash;
  bool is_digest = false;

  // `flag` names the signatures: "--out" or "--sig".
  void Add(Command& command, const std::string& flag);

  absl::StatusOr<std::vector<MessageFile>> Pair() const;
  absl::StatusOr<MessageOptions> Options() const;
};

// Whether it is there to be read, without taking anything from a pipe.
absl::Status CheckReadable(const std::filesystem::path& message);

// Whether the file has the size of the pre-hash's digest, and is yet to be hashed as a message.
bool MayBeDigest(const std::filesystem::path& message, const MessageOptions& options);

// A source that may be called again. What comes through a pipe is first copied to a file in TMPDIR
// that has no name.
absl::StatusOr<MessageSource> RereadableMessage(const std::filesystem::path& message);

}  // namespace keygrove
