#include "client/cli/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "keys/private/key_file.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

absl::Status CheckMayReplace(const fs::path& path, size_t size,
                             const std::function<bool(ByteView)>& may_replace) {
  if (size <= kMaxKeyFileSize) {
    KG_ASSIGN_OR_RETURN(const SecretBytes content, ReadFile(path, kMaxKeyFileSize));
    if (LooksLikeKeyFile(content.Reveal())) {
      return AboutFile(path,
                       absl::AlreadyExistsError("it is a private key, and is never overwritten"));
    }
    if (content.size() == 0 || (may_replace && may_replace(content.Reveal())))
      return absl::OkStatus();
  }
  return AboutFile(path,
                   absl::AlreadyExistsError(
                       "it exists and holds something else; remove it, or choose another name"));
}

}  // namespace

absl::StatusOr<OutputFile> OutputFile::Check(const fs::path& path,
                                             const std::function<bool(ByteView)>& may_replace) {
  if (path == "-" || path == "/dev/stdout") {
    if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY)
      return OutputFile("-", Kind::kStream);
    return absl::InvalidArgumentError("standard output is closed");
  }
  struct stat facts = {};
  const bool exists = stat(path.c_str(), &facts) == 0;
  if (!exists && errno != ENOENT) return FileError("write", path);
  KG_ASSIGN_OR_RETURN(const bool is_named, Exists(path));
  if (!exists && is_named) {
    return AboutFile(path, absl::InvalidArgumentError("it is a symbolic link that leads nowhere"));
  }
  if (S_ISDIR(facts.st_mode) || !path.has_filename()) {
    return AboutFile(path,
                     absl::InvalidArgumentError("it is a folder, where a file's name is needed"));
  }
  if (exists && access(path.c_str(), W_OK) != 0) return FileError("write", path);
  if (S_ISCHR(facts.st_mode) || S_ISFIFO(facts.st_mode)) return OutputFile(path, Kind::kStream);
  if (exists) KG_RETURN_IF_ERROR(CheckMayReplace(path, facts.st_size, may_replace));

  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) return FileError("write", path, error.value());
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(real.parent_path()));
  KG_RETURN_IF_ERROR(CheckCanWriteIn(folder, real.filename()));
  return OutputFile(real, exists ? Kind::kReplaced : Kind::kNew);
}

absl::Status OutputFile::Write(ByteView content) const {
  if (kind_ == Kind::kNew) return WriteNewFile(path_, content, 0644);
  if (kind_ == Kind::kReplaced) return ReplaceFile(path_, content, 0644);
  KG_ASSIGN_OR_RETURN(const Descriptor stream, OpenStream());
  return WriteAll(stream.get(), path_, content);
}

absl::StatusOr<Descriptor> OutputFile::OpenStream() const {
  Descriptor stream(path_ == "-" ? dup(STDOUT_FILENO) : open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  if (!stream.valid()) return FileError("write", path_);
  return stream;
}

absl::Status OutputFile::WriteInPieces(
    const std::function<absl::Status(const Sink&)>& produce) const {
  const auto produce_into = [&](int fd) {
    return produce([&](std::string_view piece) { return WriteAll(fd, path_, AsBytes(piece)); });
  };
  if (kind_ == Kind::kStream) {
    KG_ASSIGN_OR_RETURN(const Descriptor stream, OpenStream());
    return produce_into(stream.get());
  }
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path_.parent_path()));
  KG_ASSIGN_OR_RETURN(StagedFile file, StagedFile::Create(folder, path_.filename(), 0644));
  KG_RETURN_IF_ERROR(produce_into(file.fd()));
  return file.Commit(/*replaces=*/kind_ == Kind::kReplaced);
}

}  // namespace keygrove
