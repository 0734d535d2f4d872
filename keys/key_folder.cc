#include "keys/key_folder.h"

#include <algorithm>
#include <optional>
#include <system_error>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "schemes/status_macros.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

// A staged file holds a descriptor, and a process may be allowed as few as 1,024.
constexpr size_t kFilesPerGroup = 256;

std::optional<uint64_t> NumberOf(std::string_view file_name) {
  const std::string_view stem = file_name.substr(0, file_name.find('.'));
  uint64_t number = 0;
  if (absl::SimpleAtoi(absl::StripPrefix(stem, "key-"), &number) && stem == KeyName(number)) {
    return number;
  }
  return std::nullopt;
}

}  // namespace

std::string KeyName(uint64_t number) {
  return absl::StrCat("key-", absl::Dec(number, absl::kZeroPad6));
}

absl::Status KeyFolder::CheckIsFree(const fs::path& path, uint64_t first, uint64_t count) {
  std::error_code error;
  fs::path clash;
  uint64_t next_free = 0;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::optional<uint64_t> number = NumberOf(entry->path().filename().native());
    if (!number.has_value()) continue;
    next_free = std::max(next_free, *number + 1);
    if (*number >= first && *number - first < count && (clash.empty() || entry->path() < clash)) {
      clash = entry->path();
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    errno = error.value();
    return FileError("open the folder", path);
  }
  if (clash.empty()) return absl::OkStatus();
  return absl::AlreadyExistsError(absl::StrCat(
      Shown(clash),
      " exists, and a key is never overwritten; choose another --out, or add to it with "
      "--first-number ",
      next_free));
}

absl::StatusOr<KeyFolder> KeyFolder::Create(const fs::path& path, uint64_t first, uint64_t count) {
  KG_RETURN_IF_ERROR(CheckIsFree(path, first, count));
  KG_ASSIGN_OR_RETURN(Folder folder, Folder::Create(path));
  {
    KG_ASSIGN_OR_RETURN(StagedFile probe,
                        StagedFile::Create(folder, KeyName(first) + ".key", 0600));
    KG_RETURN_IF_ERROR(probe.Write(AsBytes("is there room?")));
  }
  return KeyFolder(std::move(folder));
}

absl::Status KeyFolder::Store(absl::Span<const KeyFiles> keys, uint64_t& stored) const {
  while (!keys.empty()) {
    const size_t files_per_key = keys.front().private_files.size() + 1;
    const auto group = keys.subspan(0, std::max<size_t>(1, kFilesPerGroup / files_per_key));
    KG_RETURN_IF_ERROR(StoreGroup(group));
    stored += group.size();
    keys.remove_prefix(group.size());
  }
  return absl::OkStatus();
}

absl::Status KeyFolder::StoreGroup(absl::Span<const KeyFiles> keys) const {
  std::vector<StagedFile> files;
  const auto stage = [&](const std::string& name, ByteView content, mode_t mode) -> absl::Status {
    KG_ASSIGN_OR_RETURN(StagedFile file, StagedFile::Create(folder_, name, mode));
    return files.emplace_back(std::move(file)).Write(content);
  };
  // The public key comes last: if the machine stops in between, no one can burn a public key into a
  // device whose private key does not exist.
  for (const KeyFiles& key : keys) {
    for (const KeyFiles::Private& file : key.private_files) {
      KG_RETURN_IF_ERROR(stage(KeyName(key.number) + file.suffix, file.content, 0600));
    }
    KG_RETURN_IF_ERROR(stage(KeyName(key.number) + ".pub", key.public_key, 0644));
  }
  for (StagedFile& file : files) KG_RETURN_IF_ERROR(file.Sync());

  absl::Status status;
  size_t published = 0;
  while (published < files.size() && (status = files[published].Publish()).ok()) ++published;
  if (status.ok()) status = folder_.Sync();
  if (!status.ok()) {
    while (published > 0) folder_.Remove(files[--published].name());
  }
  return status;
}

}  // namespace keygrove
