#include "client/cli/signing/messages.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "base/environment.h"
#include "base/files/file_io.h"
#include "base/owned.h"
#include "base/status_macros.h"
#include "client/signing/verifier.h"
#include "schemes/slhdsa/prehash.h"

namespace keygrove {
namespace {

// As std::tmpfile, which ignores TMPDIR. Null, with errno set, if it fails.
Owned<FILE, std::fclose> NamelessFileIn(const std::filesystem::path& folder) {
  std::string name = folder / "keygrove-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  Owned<FILE, std::fclose> file(unlink(name.c_str()) == 0 ? fdopen(descriptor, "w+b") : nullptr);
  if (file == nullptr) close(descriptor);
  return file;
}

}  // namespace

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
  // A short one never touches the disk.
  Bytes start;
  std::shared_ptr<FILE> rest;
  absl::Status status;
  const std::filesystem::path folder = FromEnvironment("TMPDIR").value_or("/tmp");
  const auto failure = [&] { return FileError("keep a copy of the piped message in", folder); };
  KG_RETURN_IF_ERROR(ReadWhile(MessageInFile(message), [&](ByteView piece) {
    if (start.size() < kLongestMessageReadOnce) {
      Append(start, piece);
      return true;
    }
    if (rest == nullptr) rest = NamelessFileIn(folder);
    if (rest == nullptr || std::fwrite(piece.data(), piece.size(), 1, rest.get()) != 1) {
      status = failure();
    }
    return status.ok();
  }));
  KG_RETURN_IF_ERROR(status);
  if (rest != nullptr && std::fflush(rest.get()) != 0) return failure();
  return [start = std::move(start), rest, message](const std::function<void(ByteView)>& take) {
    take(start);
    if (rest == nullptr) return absl::OkStatus();
    Bytes buffer(size_t{64} << 10);
    if (std::fseek(rest.get(), 0, SEEK_SET) != 0) return FileError("read the copy of", message);
    while (std::feof(rest.get()) == 0 && std::ferror(rest.get()) == 0) {
      take(ByteView(buffer).first(std::fread(buffer.data(), 1, buffer.size(), rest.get())));
    }
    return std::ferror(rest.get()) == 0 ? absl::OkStatus() : FileError("read the copy of", message);
  };
}

}  // namespace keygrove
