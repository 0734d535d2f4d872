#include "base/files/staged_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "base/stage_time.h"
#include "base/status_macros.h"

namespace keygrove {

namespace fs = std::filesystem;

namespace {

absl::Status WriteContentOf(const NewFile& file, StagedFile& staged) {
  return file.stamped ? staged.WriteStamped(file.stamped) : staged.Write(file.content);
}

}  // namespace

absl::StatusOr<StagedFile> StagedFile::Create(const Folder& folder, std::string name, mode_t mode,
                                              std::string hidden_name) {
  StagedFile file(folder, std::move(name));
  file.hidden_name_ = std::move(hidden_name);
  const Contents contents = (mode & S_IROTH) != 0 ? Contents::kNoSecrets : Contents::kSecrets;
  static const bool kCanLinkUnnamed = access("/proc/self/fd", X_OK) == 0;
  if (kCanLinkUnnamed) {
    file.fd_ = CreateAt(folder.fd(), ".", O_TMPFILE | O_RDWR, mode, contents);
    if (file.fd_.valid()) return file;
    if (errno != EOPNOTSUPP && errno != EISDIR) return file.Error("create");
  }
  KG_RETURN_IF_ERROR(file.ChooseHiddenName());
  file.fd_ = CreateAt(folder.fd(), file.hidden_name_, O_CREAT | O_EXCL | O_RDWR, mode, contents);
  if (!file.fd_.valid()) return file.Error("create");
  file.has_hidden_name_ = true;
  return file;
}

StagedFile::StagedFile(StagedFile&& other) noexcept
    : folder_(other.folder_),
      name_(std::move(other.name_)),
      hidden_name_(std::move(other.hidden_name_)),
      has_hidden_name_(std::exchange(other.has_hidden_name_, false)),
      fd_(std::move(other.fd_)) {}

StagedFile::~StagedFile() {
  if (has_hidden_name_) folder_.Remove(hidden_name_);
}

absl::Status StagedFile::Error(std::string_view action) const {
  return FileError(action, folder_.path() / name_);
}

absl::Status StagedFile::ChooseHiddenName() {
  if (!hidden_name_.empty()) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const SecretBytes suffix, SecretBytes::Random(8));
  hidden_name_ = absl::StrCat(".keygrove-partial-", ToHex(suffix.Reveal()));
  return absl::OkStatus();
}

absl::Status StagedFile::LinkAs(const std::string& name) const {
  const std::string self = absl::StrCat("/proc/self/fd/", fd_.get());
  const int result = linkat(AT_FDCWD, self.c_str(), folder_.fd(), name.c_str(), AT_SYMLINK_FOLLOW);
  return result == 0 ? absl::OkStatus() : Error("create");
}

absl::Status StagedFile::Write(ByteView content) {
  KG_RETURN_IF_ERROR(WriteAll(fd_.get(), folder_.path() / name_, content));
  sync_file_range(fd_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  return absl::OkStatus();
}

absl::Status StagedFile::WriteStamped(const StampedContent& content) {
  KG_ASSIGN_OR_RETURN(const std::string stamp, StampOf(fd_.get(), folder_.path() / name_));
  return Write(content(stamp).Reveal());
}

absl::Status StagedFile::Sync() { return fsync(fd_.get()) == 0 ? absl::OkStatus() : Error("sync"); }

absl::Status StagedFile::Publish() {
  if (!has_hidden_name_) return LinkAs(name_);
  const int dir = folder_.fd();
  if (renameat2(dir, hidden_name_.c_str(), dir, name_.c_str(), RENAME_NOREPLACE) != 0) {
    if (errno != EINVAL) return Error("create");
    // NFS and FUSE have hard links, but no such rename. They would keep the hidden name of an open
    // file as a second link.
    fd_ = Descriptor();
    if (linkat(dir, hidden_name_.c_str(), dir, name_.c_str(), 0) != 0) {
      if (errno != EPERM && errno != EOPNOTSUPP && errno != ENOSYS) return Error("create");
      return AboutFile(folder_.path(),
                       absl::FailedPreconditionError(
                           "its file system has no way to make a file whole without replacing "
                           "another, as with exFAT through FUSE; use a folder on another one"));
    }
    if (absl::Status unlinked = folder_.Unlink(hidden_name_); !unlinked.ok()) {
      folder_.Remove(name_);
      return unlinked;
    }
  }
  has_hidden_name_ = false;
  return absl::OkStatus();
}

absl::Status StagedFile::PublishOver() {
  // Only a rename replaces atomically, and it needs a name to start from.
  if (!has_hidden_name_) {
    KG_RETURN_IF_ERROR(ChooseHiddenName());
    KG_RETURN_IF_ERROR(LinkAs(hidden_name_));
  }
  const auto rename = [&] {
    return renameat(folder_.fd(), hidden_name_.c_str(), folder_.fd(), name_.c_str()) == 0;
  };
  has_hidden_name_ = false;
  if (rename()) return absl::OkStatus();
  absl::Status failure = Error("replace");

  // FUSE and NFS first move an open target aside. If their second step failed, the old version is
  // gone, and this one must stay under one name or the other.
  if (Exists(folder_.path() / name_).value_or(false)) {
    has_hidden_name_ = true;
  } else if (!rename()) {
    return {failure.code(), absl::StrCat(failure.message(), "; its new version is kept as ",
                                         Shown(folder_.path() / hidden_name_))};
  }
  return failure;
}

absl::Status StagedFile::Commit(bool replaces) {
  KG_RETURN_IF_ERROR(Sync());
  KG_RETURN_IF_ERROR(replaces ? PublishOver() : Publish());
  return folder_.Sync();
}

absl::Status CheckCanWriteIn(const Folder& folder, const std::string& name) {
  KG_ASSIGN_OR_RETURN(StagedFile probe, StagedFile::Create(folder, name, 0600));
  KG_RETURN_IF_ERROR(WriteAll(probe.fd(), folder.path() / name, AsBytes("is there room?")));
  if (!probe.has_hidden_name_) return absl::OkStatus();
  probe.name_ = probe.hidden_name_ + "-probe";
  KG_RETURN_IF_ERROR(probe.Publish());
  return folder.Unlink(probe.name_);
}

absl::Status ReplaceFileIn(const Folder& folder, const NewFile& file,
                           const std::string& hidden_name) {
  if (!hidden_name.empty()) KG_RETURN_IF_ERROR(folder.Unlink(hidden_name));
  KG_ASSIGN_OR_RETURN(StagedFile staged,
                      StagedFile::Create(folder, file.name, file.mode, hidden_name));
  KG_RETURN_IF_ERROR(WriteContentOf(file, staged));
  return staged.Commit(/*replaces=*/true);
}

absl::Status ReplaceFile(const fs::path& path, ByteView content, mode_t mode) {
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path.parent_path()));
  return ReplaceFileIn(folder, {path.filename(), content, mode});
}

absl::Status PublishNewFiles(const Folder& folder, absl::Span<const NewFile> files,
                             size_t group_size, size_t& published) {
  for (published = 0; published < files.size();) {
    std::vector<StagedFile> staged;
    for (const NewFile& each : files.subspan(published, group_size)) {
      KG_ASSIGN_OR_RETURN(StagedFile file, StagedFile::Create(folder, each.name, each.mode));
      KG_RETURN_IF_ERROR(WriteContentOf(each, staged.emplace_back(std::move(file))));
    }
    for (StagedFile& file : staged) KG_RETURN_IF_ERROR(file.Sync());
    const StageTimer timer(Stage::kName);
    for (StagedFile& file : staged) {
      KG_RETURN_IF_ERROR(file.Publish());
      ++published;
    }
  }
  return absl::OkStatus();
}

absl::Status WriteNewFiles(const Folder& folder, absl::Span<const NewFile> files) {
  size_t published = 0;
  absl::Status status = PublishNewFiles(folder, files, kMostStagedFiles, published);
  if (status.ok()) status = folder.Sync();
  while (!status.ok() && published > 0) folder.Remove(files[--published].name);
  return status;
}

absl::Status WriteNewFile(const fs::path& path, ByteView content, mode_t mode) {
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path.parent_path()));
  return WriteNewFiles(folder, {{path.filename(), content, mode}});
}

}  // namespace keygrove
