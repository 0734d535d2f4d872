#include "client/cli/signing/messages.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "base/files/file_io.h"
#include "base/files/stream_copy.h"
#include "base/status_macros.h"
#include "client/signing/verifier.h"
#include "schemes/slhdsa/prehash.h"

namespace keygrove {

void MessageFlags::Add(Command& command, const std::string& flag) {
  command.Add("--in", files, "A message, or - for standard input");
  command.Add("files", more_files, "More messages");
  command.Add(flag, signatures, "Each message's signature (default: its name with .sig added)");
  command.Add(flag + "-dir", folder, "The folder of the signatures, if not the messages' own");
  command.Add("--context", context, "SLH-DSA: up to 255 bytes that say what the signature is for");
  command.Add("--context-hex", context_hex, "The same, in hex");
  command.Add("--prehash", prehash, "SLH-DSA: the hash of the message that stands for it")
      .OneOf(PrehashNames());
  command.Switch("--digest", is_digest, "SLH-DSA: each file holds that hash's finished digest");
}

absl::StatusOr<MessageOptions> MessageFlags::Options() const {
  if (context.has_value() && context_hex.has_value()) {
    return absl::InvalidArgumentError("give --context or --context-hex, not both");
  }
  std::string bytes = context.value_or("");
  if (context_hex.has_value() && !absl::HexStringToBytes(*context_hex, &bytes)) {
    return absl::InvalidArgumentError("--context-hex takes pairs of hex digits");
  }
  return MessageOptions{ToBytes(AsBytes(bytes)), prehash, is_digest};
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

bool MayBeDigest(const std::filesystem::path& message, const MessageOptions& options) {
  const Prehash* prehash = FindPrehash(options.prehash);
  std::error_code error;
  return prehash != nullptr && !options.is_digest && message != "-" &&
         std::filesystem::file_size(message, error) == prehash->size;
}

absl::StatusOr<MessageSource> RereadableMessage(const std::filesystem::path& message) {
  if (message != "-") {
    struct stat facts = {};
    if (stat(message.c_str(), &facts) != 0) return FileError("read", message);
    if (S_ISREG(facts.st_mode)) return MessageInFile(message);
  }
  const auto copy = std::make_shared<StreamCopy>(StreamCopy::Temporary());
  absl::Status status;
  KG_RETURN_IF_ERROR(ReadWhile(MessageInFile(message), [&](ByteView piece) {
    status = copy->Append(piece);
    return status.ok();
  }));
  KG_RETURN_IF_ERROR(status);
  return [copy](const std::function<void(ByteView)>& take) { return copy->Read(take); };
}

}  // namespace keygrove
