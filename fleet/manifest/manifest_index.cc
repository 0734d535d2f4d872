// The file is a header, which ends with the count of rows, and then the rows in ascending order.
// Every number has 8 bytes, big-endian.
#include "fleet/manifest/manifest_index.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "absl/strings/str_cat.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "fleet/list/unicode.h"

namespace keygrove {
namespace {

// The start of the digest of the id's composed form, the line's offset, and the start of the line's
// digest.
using IndexRow = std::array<uint64_t, 3>;

constexpr size_t kNumberSize = 8;
constexpr size_t kRowSize = 3 * kNumberSize;
// An id has up to 256 bytes, which JSON can at most double.
constexpr size_t kLongestIndexedLine = 4096;

std::string IndexTitle(const ManifestSeal& seal) {
  return absl::StrCat("keygrove index 1 ", seal.Statement(), "\n");
}

uint64_t RowKey(const std::string& device_id) { return ShortDigest(Composed(device_id)).first; }

absl::StatusOr<Bytes> BuildIndex(const SealedManifest& manifest) {
  std::vector<IndexRow> rows;
  KG_RETURN_IF_ERROR(manifest.ForEach([&](const ManifestLine& line) {
    if (line.is_sealed) {
      rows.push_back({RowKey(line.entry.device_id), line.offset, ShortDigest(line.text).first});
    }
    return absl::OkStatus();
  }));
  std::ranges::sort(rows);
  Bytes index = Join({AsBytes(IndexTitle(manifest.seal())), BigEndian(rows.size(), kNumberSize)});
  index.reserve(index.size() + kRowSize * rows.size());
  for (const IndexRow& row : rows) {
    for (const uint64_t number : row) Append(index, BigEndian(number, kNumberSize));
  }
  return index;
}

class RandomAccessFile {
 public:
  // Nothing if there is no such file.
  static absl::StatusOr<std::optional<RandomAccessFile>> Open(const std::filesystem::path& path) {
    Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file.valid() && errno == ENOENT) return std::nullopt;
    struct stat facts = {};
    if (!file.valid() || fstat(file.get(), &facts) != 0) return FileError("read", path);
    return RandomAccessFile(path, std::move(file), facts.st_size);
  }

  uint64_t size() const { return size_; }

  // Fewer bytes only where the file ends.
  absl::StatusOr<Bytes> Read(uint64_t offset, size_t size) const {
    Bytes bytes(offset < size_ ? std::min<uint64_t>(size, size_ - offset) : 0);
    for (size_t done = 0; done < bytes.size();) {
      const ssize_t got =
          TEMP_FAILURE_RETRY(pread(file_.get(), &bytes[done], bytes.size() - done, offset + done));
      if (got < 0) return FileError("read", path_);
      if (got == 0) bytes.resize(done);
      done += got;
    }
    return bytes;
  }

 private:
  RandomAccessFile(std::filesystem::path path, Descriptor file, uint64_t size)
      : path_(std::move(path)), file_(std::move(file)), size_(size) {}

  std::filesystem::path path_;
  Descriptor file_;
  uint64_t size_;
};

absl::StatusOr<IndexRow> ReadIndexRow(const RandomAccessFile& index, uint64_t offset) {
  KG_ASSIGN_OR_RETURN(Bytes bytes, index.Read(offset, kRowSize));
  bytes.resize(kRowSize);
  IndexRow row;
  for (size_t i = 0; i < row.size(); ++i) {
    row[i] = ReadBigEndian(ByteView(bytes).subspan(i * kNumberSize, kNumberSize));
  }
  return row;
}

// None if the index is not a whole one for this seal.
absl::StatusOr<std::vector<IndexRow>> RowsWithKey(const RandomAccessFile& index,
                                                  const ManifestSeal& seal, uint64_t key) {
  const std::string title = IndexTitle(seal);
  const uint64_t start = title.size() + kNumberSize;
  const uint64_t number_of_rows = (std::max(index.size(), start) - start) / kRowSize;
  std::vector<IndexRow> rows;
  KG_ASSIGN_OR_RETURN(const Bytes header, index.Read(0, start));
  if (header != Join({AsBytes(title), BigEndian(number_of_rows, kNumberSize)})) return rows;
  uint64_t low = 0;
  for (uint64_t high = number_of_rows; low < high;) {
    const uint64_t middle = low + (high - low) / 2;
    KG_ASSIGN_OR_RETURN(const IndexRow row, ReadIndexRow(index, start + middle * kRowSize));
    if (row[0] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  for (; low < number_of_rows; ++low) {
    KG_ASSIGN_OR_RETURN(const IndexRow row, ReadIndexRow(index, start + low * kRowSize));
    if (row[0] != key) break;
    rows.push_back(row);
  }
  return rows;
}

absl::StatusOr<Bytes> StoredIndex(const std::filesystem::path& folder) {
  KG_ASSIGN_OR_RETURN(const auto index, RandomAccessFile::Open(folder / kIndexFile));
  return index.has_value() ? index->Read(0, index->size()) : Bytes();
}

}  // namespace

absl::Status UpdateIndex(const Folder& folder) {
  KG_ASSIGN_OR_RETURN(const SealedManifest manifest, SealedManifest::Open(folder.path()));
  absl::StatusOr<Bytes> built = BuildIndex(manifest);
  // Someone has changed the manifest during the run. Its next reader, finding no index, says so.
  if (absl::IsInvalidArgument(built.status())) return folder.Unlink(kIndexFile);
  KG_ASSIGN_OR_RETURN(const Bytes index, std::move(built));
  KG_RETURN_IF_ERROR(folder.Unlink(kNextIndexFile));
  KG_ASSIGN_OR_RETURN(const Bytes stored, StoredIndex(folder.path()));
  if (stored == index) return absl::OkStatus();
  return ReplaceFileIn(folder, {kIndexFile, index}, kNextIndexFile);
}

absl::StatusOr<bool> IndexIsDamaged(const SealedManifest& manifest) {
  KG_ASSIGN_OR_RETURN(const Bytes stored, StoredIndex(manifest.folder()));
  if (!AsText(stored).starts_with(IndexTitle(manifest.seal()))) return false;
  KG_ASSIGN_OR_RETURN(const Bytes index, BuildIndex(manifest));
  return stored != index;
}

absl::StatusOr<std::vector<ManifestEntry>> LookUpInIndex(const SealedManifest& manifest,
                                                         const std::string& device_id) {
  using Entries = std::vector<ManifestEntry>;
  KG_ASSIGN_OR_RETURN(const auto index, RandomAccessFile::Open(manifest.folder() / kIndexFile));
  KG_ASSIGN_OR_RETURN(const auto lines, RandomAccessFile::Open(manifest.folder() / kManifestFile));
  if (!index.has_value() || !lines.has_value() || lines->size() != manifest.seal().bytes) {
    return Entries();
  }
  KG_ASSIGN_OR_RETURN(const std::vector<IndexRow> rows,
                      RowsWithKey(*index, manifest.seal(), RowKey(device_id)));
  Entries entries;
  for (const auto& [key, offset, digest] : rows) {
    KG_ASSIGN_OR_RETURN(const Bytes bytes, lines->Read(offset, kLongestIndexedLine));
    const std::string_view line = AsText(bytes).substr(0, AsText(bytes).find('\n'));
    absl::StatusOr<ManifestEntry> entry = ManifestEntry::Parse(line);
    if (!entry.ok() || ShortDigest(line).first != digest) return Entries();
    if (Composed(entry->device_id) == Composed(device_id)) entries.push_back(*std::move(entry));
  }
  return entries;
}

}  // namespace keygrove
