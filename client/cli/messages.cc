#include "client/cli/messages.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/file_io.h"

namespace keygrove {

void MessageFlags::Add(Command& command, const std::string& flag) {
  command.Add("--in", files, "A message, or - for standard input");
  command.Add("files", more_files, "More messages");
  command.Add(flag, signatures, "Each message's signature (default: its name with .sig added)");
  command.Add(flag + "-dir", folder, "The folder of the signatures, if not the messages' own");
}

absl::StatusOr<std::vector<MessageFile>> MessageFlags::Pair() const {
  std::vector<std::string> all = files;
  all.insert(all.end(), more_files.begin(), more_files.end());
  if (all.empty()) return absl::InvalidArgumentError("name a message with --in");
  if (!signatures.empty() && (signatures.size() != all.size() || folder.has_value())) {
    return absl::InvalidArgumentError("name one signature for each message, or else their folder");
  }
  if (std::ranges::count(all, "-") > (signatures.empty() ? 0 : 1)) {
    return absl::InvalidArgumentError(
        "standard input can be read once, and its signature needs a name");
  }
  std::vector<MessageFile> pairs;
  for (size_t i = 0; i < all.size(); ++i) {
    std::filesystem::path signature = signatures.empty() ? all[i] + ".sig" : signatures[i];
    if (folder.has_value()) signature = *folder / signature.filename();
    pairs.push_back({all[i], signature});
  }
  return pairs;
}

absl::Status CheckReadable(const std::filesystem::path& message) {
  if (message == "-") return absl::OkStatus();
  struct stat facts = {};
  if (stat(message.c_str(), &facts) == 0 && access(message.c_str(), R_OK) == 0) {
    if (!S_ISDIR(facts.st_mode)) return absl::OkStatus();
    errno = EISDIR;
  }
  return FileError("read", message);
}

}  // namespace keygrove
