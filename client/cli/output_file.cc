#include "client/cli/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <optional>
#include <vector>

#include "base/files/staged_file.h"
#include "base/parallel.h"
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
  TriedFolders none;
  return Check(path, may_replace, none);
}

absl::StatusOr<OutputFile> OutputFile::Check(const fs::path& path,
                                             const std::function<bool(ByteView)>& may_replace,
                                             TriedFolders& tried) {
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

  // A file that exists may be a link into another folder.
  if (const auto known = tried.find(path.parent_path()); !exists && known != tried.end()) {
    return OutputFile(known->second / path.filename(), Kind::kNew);
  }
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) return FileError("write", path, error.value());
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(real.parent_path()));
  KG_RETURN_IF_ERROR(CheckCanWriteIn(folder, real.filename()));
  if (!exists) tried[path.parent_path()] = real.parent_path();
  return OutputFile(real, exists ? Kind::kReplaced : Kind::kNew);
}

absl::Status OutputFile::Write(ByteView content) const {
  if (kind_ == Kind::kNew) return WriteNewFile(path_, content, 0644);
  if (kind_ == Kind::kReplaced) return ReplaceFile(path_, content, 0644);
  KG_ASSIGN_OR_RETURN(const Descriptor stream, OpenStream());
  return WriteAll(stream.get(), path_, content);
}

absl::Status OutputFile::WriteEach(absl::Span<const OutputFile> files,
                                   absl::Span<const Bytes> contents, size_t& written) {
  written = 0;
  std::map<fs::path, absl::StatusOr<Folder>> folders;
  for (const OutputFile& file : files) {
    const fs::path name = file.path_.parent_path();
    if (file.kind_ != Kind::kStream && !folders.contains(name))
      folders.emplace(name, Folder::Open(name));
  }
  std::vector<std::optional<StagedFile>> staged(files.size());
  std::vector<absl::Status> outcomes(files.size());
  const auto stage = [&](size_t i) -> absl::Status {
    const absl::StatusOr<Folder>& folder = folders.at(files[i].path_.parent_path());
    KG_RETURN_IF_ERROR(folder.status());
    KG_ASSIGN_OR_RETURN(StagedFile file,
                        StagedFile::Create(*folder, files[i].path_.filename(), 0644));
    return staged[i].emplace(std::move(file)).Write(contents[i]);
  };
  const auto sync = [&](size_t i) { return staged[i]->Sync(); };
  // Each transfer has begun before any is waited for. A file's error waits for that file's turn.
  using Step = absl::FunctionRef<absl::Status(size_t)>;
  for (const Step step : {Step(stage), Step(sync)}) {
    KG_RETURN_IF_ERROR(ParallelFor(Stage::kWrite, files.size(), [&](size_t i) {
      if (files[i].kind_ != Kind::kStream && outcomes[i].ok()) outcomes[i] = step(i);
      return absl::OkStatus();
    }));
  }
  const auto publish = [&](size_t i) {
    if (files[i].kind_ == Kind::kStream) return files[i].Write(contents[i]);
    KG_RETURN_IF_ERROR(outcomes[i]);
    return files[i].kind_ == Kind::kNew ? staged[i]->Publish() : staged[i]->PublishOver();
  };
  absl::Status status;
  size_t named = 0;
  while (named < files.size() && (status = publish(named)).ok()) ++named;
  absl::Status synced;
  for (const auto& [name, folder] : folders) {
    if (folder.ok()) synced.Update(folder->Sync());
  }
  if (synced.ok()) {
    written = named;
    return status;
  }
  for (const OutputFile& file : files.first(named)) {
    if (file.kind_ == Kind::kNew)
      folders.at(file.path_.parent_path())->Remove(file.path_.filename());
  }
  return synced;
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
