#include "client/pkcs11/listing.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"
#include "base/files/folder.h"
#include "base/status_macros.h"

namespace keygrove::pkcs11 {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kKeyFileStart = "KEYGROVE";
constexpr std::string_view kLinkStart = "-----BEGIN KEYGROVE LINK-----";

enum class FileKind : uint8_t { kKey, kLink, kOther };

// The library would also read a public key or a certificate, with which no one can sign.
absl::StatusOr<FileKind> KindOf(const fs::path& path) {
  const Descriptor file = OpenAt(AT_FDCWD, path.c_str(), O_RDONLY | O_NONBLOCK);
  if (!file.valid()) return FileError("open", path);
  Wiped<std::array<char, kLinkStart.size()>> bytes;  // It reaches into a key's seeds.
  const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), bytes.value.data(), bytes.value.size()));
  if (size < 0) return FileError("read", path);
  const std::string_view start(bytes.value.data(), size);
  if (start.starts_with(kKeyFileStart)) return FileKind::kKey;
  return start == kLinkStart ? FileKind::kLink : FileKind::kOther;
}

}  // namespace

absl::StatusOr<Listing> Listing::Read(const fs::path& folder, const Listing& earlier) {
  KG_ASSIGN_OR_RETURN(const Folder opened, Folder::Open(folder));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, opened.List());
  Listing listing;
  for (const std::string& name : names) {
    if (name.starts_with('.')) continue;  // A key's next version has such a name for a moment.
    const fs::path path = folder / name;
    const absl::Status status = listing.Add(path, earlier);
    // A file that was removed meanwhile is truly absent.
    if (!status.ok() && Exists(path).value_or(true)) listing.unreadable_[path] = status;
  }
  return listing;
}

absl::Status Listing::Add(const fs::path& path, const Listing& earlier) {
  struct stat facts = {};
  if (stat(path.c_str(), &facts) != 0) return FileError("examine", path);
  if (!S_ISREG(facts.st_mode)) return absl::OkStatus();
  Entry entry;
  entry.version = absl::StrCat(facts.st_ino, " ", facts.st_ctim.tv_sec, " ", facts.st_ctim.tv_nsec);
  const auto found = earlier.entries_.find(path);
  const Entry known = found == earlier.entries_.end() ? Entry() : found->second;
  if (known.version == entry.version) {
    entries_[path] = known;
    return absl::OkStatus();
  }
  KG_ASSIGN_OR_RETURN(const FileKind kind, KindOf(path));
  if (kind == FileKind::kOther) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(entry.key, Key::Read(path));
  if (entry.key == nullptr) return absl::OkStatus();
  // A link stays as it is when its key gets a passphrase. A key that did not open may have one.
  const bool is_settled = entry.key->has_passphrase || entry.key->signature_size > 0;
  if (kind == FileKind::kLink || !is_settled) entry.version.clear();
  // Each signature changes the file, and to learn its size again would take the passphrase.
  if (known.key != nullptr && known.key->info == entry.key->info &&
      entry.key->signature_size == 0) {
    entry.key->signature_size = known.key->signature_size.load();
  }
  entries_[path] = std::move(entry);
  return absl::OkStatus();
}

std::vector<std::shared_ptr<const Key>> Listing::Keys() const {
  std::vector<std::shared_ptr<const Key>> keys;
  keys.reserve(entries_.size());
  for (const auto& [path, entry] : entries_) keys.push_back(entry.key);
  return keys;
}

bool Listing::HasPassphrase() const {
  return std::ranges::any_of(Keys(), [](const auto& key) { return key->has_passphrase; });
}

absl::Status Listing::CheckPin(const SecretBytes& pin) const {
  std::vector<std::shared_ptr<const Key>> untried = Keys();
  std::erase_if(untried, [](const auto& key) { return !key->has_passphrase; });
  if (untried.empty()) return absl::OkStatus();
  absl::Status fault;
  std::string refusals = "the PIN opens no key";
  // It waits for another process only if no free key has taken the PIN.
  for (const bool may_wait : {false, true}) {
    for (const std::shared_ptr<const Key>& key : std::exchange(untried, {})) {
      absl::Status status = key->CheckPassphrase(pin, may_wait);
      if (status.ok()) return status;
      if (absl::IsUnavailable(status)) {
        untried.push_back(key);
      } else if (absl::IsPermissionDenied(status)) {
        absl::StrAppend(&refusals, "; ", status.message());
      } else {
        fault.Update(status);
      }
    }
  }
  // The PIN may be right for a key that failed in another way.
  return fault.ok() ? Failure(CKR_PIN_INCORRECT, refusals) : fault;
}

absl::Status Listing::CheckIsComplete(const std::optional<std::string_view>& label) const {
  for (const auto& [path, status] : unreadable_) {
    if (!label.has_value() || *label == LabelOf(path)) return status;
  }
  return absl::OkStatus();
}

}  // namespace keygrove::pkcs11
