#include "service/backup/backup_file.h"

#include <openssl/crypto.h>
#include <sys/stat.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/format_version.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "fleet/devices/random_access_file.h"
#include "service/log.h"

namespace keygrove {
namespace {

constexpr uint64_t kBackupVersion = 1;
constexpr size_t kLongestBackupLine = 8192;
constexpr size_t kBackupDigestLine = 65;

// The pieces may be parts of private keys, and so are wiped.
absl::Status ForEachPiece(const RandomAccessFile& file, uint64_t offset, uint64_t size,
                          const std::function<absl::Status(ByteView)>& use) {
  constexpr uint64_t kPiece = 1 << 20;
  for (uint64_t done = 0; done < size; done += kPiece) {
    const uint64_t wanted = std::min(kPiece, size - done);
    KG_ASSIGN_OR_RETURN(Bytes piece, file.Read(offset + done, wanted));
    const absl::Status status = piece.size() == wanted
                                    ? use(piece)
                                    : absl::UnavailableError("a file shrank while it was read");
    OPENSSL_cleanse(piece.data(), piece.size());
    KG_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

absl::Status DamagedBackup() { return absl::InvalidArgumentError("it is damaged or cut short"); }

// Moves `offset` past the line. Gives no fields for anything but JSON.
absl::StatusOr<TextFields> ReadBackupLine(const RandomAccessFile& file, uint64_t& offset) {
  TextFields fields;
  const uint64_t size = std::min<uint64_t>(kLongestBackupLine, file.size() - offset);
  KG_RETURN_IF_ERROR(ForEachPiece(file, offset, size, [&](ByteView bytes) {
    const size_t end = AsText(bytes).find('\n');
    if (end == std::string_view::npos) return absl::OkStatus();
    fields = ParseJsonObject(AsText(bytes).substr(0, end)).value_or(TextFields());
    offset += end + 1;
    return absl::OkStatus();
  }));
  return fields;
}

bool StaysInside(const std::filesystem::path& name) {
  return name.is_relative() && name.has_filename() && std::ranges::count(name, "..") == 0;
}

absl::StatusOr<BackupFacts> ReadOpenBackup(
    const RandomAccessFile& file, const std::function<absl::Status(const BackupEntry&)>& take) {
  uint64_t offset = 0;
  KG_ASSIGN_OR_RETURN(TextFields title, ReadBackupLine(file, offset));
  if (!title.contains("keygrove_backup")) return absl::InvalidArgumentError("it is no backup");
  KG_RETURN_IF_ERROR(CheckFormatVersion(title["keygrove_backup"], kBackupVersion));
  if (file.size() < offset + kBackupDigestLine) return DamagedBackup();
  const uint64_t end = file.size() - kBackupDigestLine;
  RunningSha256 digest;
  KG_RETURN_IF_ERROR(ForEachPiece(file, 0, end, [&](ByteView bytes) {
    digest.Add(bytes);
    return absl::OkStatus();
  }));
  KG_ASSIGN_OR_RETURN(const Bytes stated, file.Read(end, kBackupDigestLine));
  if (AsText(stated) != digest.Hex() + "\n") return DamagedBackup();
  while (offset < end) {
    KG_ASSIGN_OR_RETURN(TextFields fields, ReadBackupLine(file, offset));
    uint64_t size = 0;
    if (!absl::SimpleAtoi(fields["size"], &size) || offset > end || size > end - offset ||
        !StaysInside(fields["name"])) {
      return DamagedBackup();
    }
    const auto copy_to = [&](int fd, const std::filesystem::path& path) {
      return ForEachPiece(file, offset, size,
                          [&](ByteView bytes) { return WriteAll(fd, path, bytes); });
    };
    KG_RETURN_IF_ERROR(take({fields["name"], fields["public"] == "true" ? 0644U : 0600U, copy_to}));
    offset += size;
  }
  return BackupFacts{title["time"], digest.Hex()};
}

}  // namespace

absl::StatusOr<BackupWriter> BackupWriter::Begin(const Folder& folder, const std::string& name) {
  KG_ASSIGN_OR_RETURN(StagedFile file, StagedFile::Create(folder, name, 0600));
  BackupWriter writer(std::move(file));
  KG_RETURN_IF_ERROR(writer.Write(
      AsBytes(ToJson({{"keygrove_backup", kBackupVersion}, {"time", Timestamp()}}) + "\n")));
  return writer;
}

absl::Status BackupWriter::Write(ByteView bytes) {
  digest_.Add(bytes);
  return WriteAll(file_.fd(), file_.name(), bytes);
}

absl::StatusOr<bool> BackupWriter::Add(const std::string& name, const std::filesystem::path& path) {
  if (!IsUtf8(name)) return AboutFile(path, absl::InvalidArgumentError("its name is not in UTF-8"));
  KG_ASSIGN_OR_RETURN(const std::optional<RandomAccessFile> file, RandomAccessFile::Open(path));
  if (!file.has_value()) return false;
  struct stat facts = {};
  if (fstat(file->fd(), &facts) != 0) return FileError("examine", path);
  const Record line = {
      {"name", name}, {"size", file->size()}, {"public", (facts.st_mode & S_IROTH) != 0}};
  KG_RETURN_IF_ERROR(Write(AsBytes(ToJson(line) + "\n")));
  KG_RETURN_IF_ERROR(
      ForEachPiece(*file, 0, file->size(), [&](ByteView bytes) { return Write(bytes); }));
  return true;
}

absl::Status BackupWriter::Finish() {
  KG_RETURN_IF_ERROR(WriteAll(file_.fd(), file_.name(), AsBytes(digest_.Hex() + "\n")));
  return file_.Commit(/*replaces=*/false);
}

absl::StatusOr<BackupFacts> ReadBackup(
    const std::filesystem::path& path,
    const std::function<absl::Status(const BackupEntry&)>& take) {
  KG_ASSIGN_OR_RETURN(const std::optional<RandomAccessFile> file, RandomAccessFile::Open(path));
  if (!file.has_value()) return FileError("read", path, ENOENT);
  absl::StatusOr<BackupFacts> facts = ReadOpenBackup(*file, take);
  return facts.ok() ? facts : AboutFile(path, facts.status());
}

}  // namespace keygrove
