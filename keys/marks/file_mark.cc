#include "keys/marks/file_mark.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/cause.h"
#include "base/crypto/sha256.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr std::string_view kMarkSuffix = ".mark";
constexpr size_t kLargestMark = 4096;

struct StoredMark {
  Mark mark;
  std::optional<std::string> stamp;  // Versions 1 and 2 have none.
};

// The format's name, its version, the index, the other fields, and a checksum of those.
std::string EncodeMark(const StoredMark& stored) {
  const auto word = [](const std::string& field) { return field.empty() ? "-" : field; };
  const auto& [index, id, roots] = stored.mark;
  std::string text = absl::StrCat("keygrove-mark 1 ", index);
  if (!id.empty()) text = absl::StrCat("keygrove-mark 2 ", index, " ", id);
  if (stored.stamp.has_value()) {
    text = absl::StrCat("keygrove-mark 3 ", index, " ", word(id), " ", word(*stored.stamp), " ",
                        word(roots));
  }
  return absl::StrCat(text, " ", Sha256Hex(AsBytes(text)).substr(0, 16), "\n");
}

StampedContent ContentOfMark(const Mark& mark) {
  return [mark](std::string_view stamp) {
    return SecretBytes(AsBytes(EncodeMark({mark, std::string(stamp)})));
  };
}

absl::StatusOr<StoredMark> DecodeMark(const std::filesystem::path& path, const SecretBytes& file) {
  const std::string_view text = AsText(file.Reveal());
  const std::vector<std::string> words = absl::StrSplit(text, ' ');
  const auto field = [&](size_t i) {
    return i + 1 < words.size() && words[i] != "-" ? words[i] : "";
  };
  StoredMark stored = {{SignatureIndex::FromDecimal(field(2)).value_or(0), field(3), field(5)},
                       field(1) == "3" ? std::optional(field(4)) : std::nullopt};
  if (EncodeMark(stored) == text) return stored;
  return AboutFile(
      path, absl::InvalidArgumentError("the high-water mark is damaged, or from a newer release"));
}

class FileMark final : public MarkStore {
 public:
  FileMark(std::filesystem::path folder, StateFile file, bool takes_copy)
      : folder_(std::move(folder)), file_(std::move(file)), takes_copy_(takes_copy) {}

  std::string Place() const override { return Shown(folder_); }

  // The file's lock makes it one step.
  absl::StatusOr<Mark> CompareAndSet(const Mark& from, const Mark& to) override {
    KG_ASSIGN_OR_RETURN(const SecretBytes text, file_.Read(kLargestMark));
    KG_ASSIGN_OR_RETURN(StoredMark found, DecodeMark(file_.path(), text));
    KG_ASSIGN_OR_RETURN(const std::string stamp, file_.Stamp());
    if (found.stamp.value_or(stamp) != stamp) {
      if (!takes_copy_) return IsCopy();
      found.mark.id.clear();
    }
    if (found.mark == from && to != from) {
      KG_RETURN_IF_ERROR(file_.ReplaceStamped(ContentOfMark(to)));
    }
    return found.mark;
  }

 private:
  absl::Status IsCopy() const {
    return WithCause(absl::FailedPreconditionError(absl::StrCat(
                         "the high-water mark in ", Place(),
                         " is a copy, or a restored backup, and may be behind the original")),
                     Cause::kMarkIsCopy, Place());
  }

  const std::filesystem::path folder_;
  StateFile file_;
  const bool takes_copy_;
};

}  // namespace

std::filesystem::path MarkPathOf(const std::filesystem::path& folder, const PrivateKey& key) {
  return folder / absl::StrCat(Fingerprint(PublicKeyOf(key)), "-", key.range.first, kMarkSuffix);
}

absl::StatusOr<std::unique_ptr<MarkStore>> OpenFileMark(const std::filesystem::path& folder,
                                                        const PrivateKey& key, MarkNeed need,
                                                        const OnWait& on_wait) {
  return OpenMarkFile(MarkPathOf(folder, key), key.range.first, need, on_wait);
}

absl::StatusOr<std::unique_ptr<MarkStore>> OpenMarkFile(const std::filesystem::path& path,
                                                        const SignatureIndex& first, MarkNeed need,
                                                        const OnWait& on_wait) {
  const std::filesystem::path folder = path.parent_path();
  KG_ASSIGN_OR_RETURN(const bool is_there, StateFile::IsThere(path));
  if (!is_there) {
    if (need == MarkNeed::kExisting) return NotItsMark(Shown(folder), "no mark for it");
    KG_ASSIGN_OR_RETURN(const Folder marks, Folder::Create(folder));
    KG_ASSIGN_OR_RETURN(StagedFile blank, StagedFile::Create(marks, path.filename(), 0600));
    KG_RETURN_IF_ERROR(blank.WriteStamped(ContentOfMark({first, ""})));
    // Once it has its name another signer may use it, so no error removes it.
    const absl::Status created = blank.Commit(/*replaces=*/false);
    if (!absl::IsAlreadyExists(created)) KG_RETURN_IF_ERROR(created);
  }
  KG_ASSIGN_OR_RETURN(StateFile file, StateFile::Open(path, on_wait));
  return std::make_unique<FileMark>(folder, std::move(file), need == MarkNeed::kEvenCopy);
}

absl::StatusOr<std::optional<Mark>> PeekMarkFile(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const bool is_there, Exists(path));
  if (!is_there) return std::nullopt;
  KG_ASSIGN_OR_RETURN(const SecretBytes text, ReadFile(path, kLargestMark));
  KG_ASSIGN_OR_RETURN(const StoredMark stored, DecodeMark(path, text));
  return stored.mark;
}

absl::StatusOr<uint64_t> AdoptMarks(const std::filesystem::path& folder, const OnWait& on_wait) {
  KG_ASSIGN_OR_RETURN(const Folder marks, Folder::Open(folder));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, marks.List());
  uint64_t count = 0;
  for (const std::string& name : names) {
    if (!name.ends_with(kMarkSuffix)) continue;
    KG_ASSIGN_OR_RETURN(StateFile file, StateFile::Open(folder / name, on_wait));
    KG_ASSIGN_OR_RETURN(const SecretBytes text, file.Read(kLargestMark));
    KG_ASSIGN_OR_RETURN(const StoredMark stored, DecodeMark(folder / name, text));
    KG_ASSIGN_OR_RETURN(const std::string stamp, file.Stamp());
    if (stored.stamp != stamp) KG_RETURN_IF_ERROR(file.ReplaceStamped(ContentOfMark(stored.mark)));
    ++count;
  }
  return count;
}

}  // namespace keygrove
