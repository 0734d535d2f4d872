#include "keys/private/key_folder.h"

#include <fcntl.h>

#include <algorithm>
#include <optional>
#include <system_error>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/cause.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"

namespace keygrove {

namespace fs = std::filesystem;

std::optional<uint64_t> KeyNumberOf(std::string_view file_name) {
  const std::string_view stem = file_name.substr(0, file_name.find('.'));
  uint64_t number = 0;
  if (absl::SimpleAtoi(absl::StripPrefix(stem, "key-"), &number) && stem == KeyName(number)) {
    return number;
  }
  return std::nullopt;
}

std::string KeyName(uint64_t number) {
  return absl::StrCat("key-", absl::Dec(number, absl::kZeroPad6));
}

// Byte i of the folder stands for key i, so that no lock file is left behind. A folder takes only
// shared locks; each claimant therefore takes its own first, and then looks for another's.
absl::Status ClaimNumbers(const Folder& folder, uint64_t first, uint64_t count) {
  constexpr uint64_t kHighest = uint64_t{1} << 61;
  struct flock range = {};
  range.l_type = F_RDLCK;
  range.l_start = static_cast<off_t>(std::min(first, kHighest));
  range.l_len = static_cast<off_t>(std::min(count, kHighest));
  if (fcntl(folder.fd(), F_OFD_SETLK, &range) != 0) return FileError("lock", folder.path());
  range.l_type = F_WRLCK;
  if (fcntl(folder.fd(), F_OFD_GETLK, &range) != 0) return FileError("lock", folder.path());
  if (range.l_type == F_UNLCK) return absl::OkStatus();
  const absl::Status claimed = absl::AlreadyExistsError(
      absl::StrCat("another run is filling it with ", KeyName(range.l_start), " to ",
                   KeyName(range.l_start + range.l_len - 1)));
  return WithCause(AboutFile(folder.path(), claimed), Cause::kNumbersClaimed);
}

absl::Status CheckNumbersAreFree(const fs::path& path, uint64_t first, uint64_t count) {
  std::error_code error;
  fs::path clash;
  uint64_t next_free = 0;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::optional<uint64_t> number = KeyNumberOf(entry->path().filename().native());
    if (!number.has_value()) continue;
    next_free = std::max(next_free, *number + 1);
    if (*number >= first && *number - first < count && (clash.empty() || entry->path() < clash)) {
      clash = entry->path();
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    return FileError("open the folder", path, error.value());
  }
  if (clash.empty()) return absl::OkStatus();
  return WithCause(absl::AlreadyExistsError(
                       absl::StrCat(Shown(clash), " exists, and a key is never overwritten")),
                   Cause::kNumbersTaken, absl::StrCat(next_free));
}

absl::StatusOr<Folder> CreateKeyFolder(const fs::path& path, uint64_t first, uint64_t count) {
  KG_ASSIGN_OR_RETURN(Folder folder, Folder::Create(path));
  KG_RETURN_IF_ERROR(ClaimNumbers(folder, first, count));
  KG_RETURN_IF_ERROR(CheckNumbersAreFree(path, first, count));
  KG_RETURN_IF_ERROR(CheckCanWriteIn(folder, KeyName(first) + ".key"));
  return folder;
}

std::vector<NewFile> FilesOf(absl::Span<const KeyFiles> keys) {
  std::vector<NewFile> files;
  for (const KeyFiles& key : keys) {
    for (const KeyFiles::Private& file : key.private_files) {
      files.push_back(
          NewKeyFile(KeyName(key.number) + file.suffix, file.content.Reveal(), file.owner));
    }
    files.push_back({KeyName(key.number) + std::string(kPublicSuffix), key.public_key, 0644});
  }
  return files;
}

}  // namespace keygrove
