// The file is a header, which ends with the count of rows, and then the rows in ascending order.
// Every number has 8 bytes, big-endian.
#include "fleet/manifest/manifest_index.h"

#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/str_cat.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "fleet/devices/random_access_file.h"
#include "fleet/list/other_columns.h"
#include "fleet/list/unicode.h"
#include "fleet/manifest/sharing.h"

namespace keygrove {
namespace {

// The start of the digest of the id's composed form, the line's offset, and the start of the line's
// digest.
using IndexRow = std::array<uint64_t, 3>;

constexpr size_t kNumberSize = 8;
constexpr size_t kRowSize = 4 * kNumberSize;

std::string IndexTitle(const ManifestSeal& seal) {
  return absl::StrCat("keygrove index 2 ", seal.Statement(), "\n");
}

uint64_t RowKey(const std::string& device_id) { return ShortDigest(Composed(device_id)).first; }

// The row, and then a checksum that ties it to its place in this index.
Bytes StoredRow(std::string_view title, uint64_t place, const IndexRow& row) {
  Bytes bytes;
  for (const uint64_t number : row) Append(bytes, BigEndian(number, kNumberSize));
  const Digest128 checksum = ShortDigest(absl::StrCat(title, place, " ", AsText(bytes)));
  Append(bytes, BigEndian(checksum.first, kNumberSize));
  return bytes;
}

absl::StatusOr<Bytes> BuildIndex(const SealedManifest& manifest) {
  std::vector<IndexRow> rows;
  KG_RETURN_IF_ERROR(manifest.ForEach([&](const ManifestLine& line) {
    if (line.is_sealed) {
      rows.push_back({RowKey(line.entry.device_id), line.offset, ShortDigest(line.text).first});
    }
    return absl::OkStatus();
  }));
  std::ranges::sort(rows);
  const std::string title = IndexTitle(manifest.seal());
  Bytes index = Join({AsBytes(title), BigEndian(rows.size(), kNumberSize)});
  index.reserve(index.size() + kRowSize * rows.size());
  for (size_t i = 0; i < rows.size(); ++i) Append(index, StoredRow(title, i, rows[i]));
  return index;
}

// Nothing if it is damaged.
absl::StatusOr<std::optional<IndexRow>> ReadIndexRow(const RandomAccessFile& index,
                                                     const std::string& title, uint64_t number) {
  KG_ASSIGN_OR_RETURN(Bytes bytes,
                      index.Read(title.size() + kNumberSize + number * kRowSize, kRowSize));
  bytes.resize(kRowSize);
  IndexRow row;
  for (size_t i = 0; i < row.size(); ++i) {
    row[i] = ReadBigEndian(ByteView(bytes).subspan(i * kNumberSize, kNumberSize));
  }
  if (bytes != StoredRow(title, number, row)) return std::nullopt;
  return row;
}

// None if the index is not a whole one for this seal. The rows on either side of those with the key
// are read and checked too, so none with the key can have been lost.
absl::StatusOr<std::vector<IndexRow>> RowsWithKey(const RandomAccessFile& index,
                                                  const ManifestSeal& seal, uint64_t key) {
  using Rows = std::vector<IndexRow>;
  const std::string title = IndexTitle(seal);
  const uint64_t start = title.size() + kNumberSize;
  const uint64_t number_of_rows = (std::max(index.size(), start) - start) / kRowSize;
  KG_ASSIGN_OR_RETURN(const Bytes header, index.Read(0, start));
  if (header != Join({AsBytes(title), BigEndian(number_of_rows, kNumberSize)})) return Rows();
  uint64_t low = 0;
  for (uint64_t high = number_of_rows; low < high;) {
    const uint64_t middle = low + (high - low) / 2;
    KG_ASSIGN_OR_RETURN(const std::optional<IndexRow> row, ReadIndexRow(index, title, middle));
    if (!row.has_value()) return Rows();
    if (row->front() < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  Rows rows;
  for (; low < number_of_rows; ++low) {
    KG_ASSIGN_OR_RETURN(const std::optional<IndexRow> row, ReadIndexRow(index, title, low));
    if (!row.has_value()) return Rows();
    if (row->front() != key) break;
    rows.push_back(*row);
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
  return ReplaceFleetFile(folder, {kIndexFile, index, 0644}, kNextIndexFile);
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
    KG_ASSIGN_OR_RETURN(Bytes bytes, lines->Read(offset, kLongestBareLine));
    if (std::ranges::count(bytes, '\n') == 0) {
      KG_ASSIGN_OR_RETURN(bytes, lines->Read(offset, kLongestBareLine + kLargestColumns));
    }
    const std::string_view line = AsText(bytes).substr(0, AsText(bytes).find('\n'));
    absl::StatusOr<ManifestEntry> entry = ManifestEntry::Parse(line);
    if (!entry.ok() || ShortDigest(line).first != digest) return Entries();
    if (Composed(entry->device_id) == Composed(device_id)) entries.push_back(*std::move(entry));
  }
  return entries;
}

}  // namespace keygrove
