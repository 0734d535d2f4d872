#include "keys/marks/file_mark.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/crypto/sha256.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

// The format's name, its version, the index, in version 2 the id, and a checksum of those.
std::string EncodeMark(const Mark& mark) {
  const std::string text = mark.id.empty()
                               ? absl::StrCat("keygrove-mark 1 ", mark.index)
                               : absl::StrCat("keygrove-mark 2 ", mark.index, " ", mark.id);
  return absl::StrCat(text, " ", Sha256Hex(AsBytes(text)).substr(0, 16), "\n");
}

absl::StatusOr<Mark> DecodeMark(std::string_view text) {
  const std::vector<std::string> words = absl::StrSplit(text, ' ');
  if (words.size() == 4 || words.size() == 5) {
    const absl::StatusOr<SignatureIndex> value = SignatureIndex::FromDecimal(words[2]);
    Mark mark = {value.value_or(0), words.size() == 5 ? words[3] : ""};
    if (EncodeMark(mark) == text) return mark;
  }
  return absl::InvalidArgumentError("the high-water mark is damaged, or from a newer release");
}

class FileMark final : public MarkStore {
 public:
  FileMark(std::filesystem::path folder, StateFile file)
      : folder_(std::move(folder)), file_(std::move(file)) {}

  std::string Place() const override { return Shown(folder_); }

  // The file's lock makes it one step.
  absl::StatusOr<Mark> CompareAndSet(const Mark& from, const Mark& to) override {
    KG_ASSIGN_OR_RETURN(const SecretBytes text, file_.Read(4096));
    absl::StatusOr<Mark> found = DecodeMark(AsText(text.Reveal()));
    if (!found.ok()) return AboutFile(file_.path(), found.status());
    if (*found == from && to != from) KG_RETURN_IF_ERROR(file_.Replace(AsBytes(EncodeMark(to))));
    return found;
  }

 private:
  const std::filesystem::path folder_;
  StateFile file_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MarkStore>> OpenFileMark(const std::filesystem::path& folder,
                                                        const PrivateKey& key, bool must_exist,
                                                        const OnWait& on_wait) {
  const std::filesystem::path path =
      folder / absl::StrCat(Fingerprint(PublicKeyOf(key)), "-", key.range.first, ".mark");
  KG_ASSIGN_OR_RETURN(const bool is_there, StateFile::IsThere(path));
  if (!is_there) {
    if (must_exist) return NotItsMark(Shown(folder), "no mark for it");
    KG_ASSIGN_OR_RETURN(const Folder marks, Folder::Create(folder));
    KG_ASSIGN_OR_RETURN(StagedFile blank, StagedFile::Create(marks, path.filename(), 0600));
    KG_RETURN_IF_ERROR(blank.Write(AsBytes(EncodeMark({key.range.first, ""}))));
    // Once it has its name another signer may use it, so no error removes it.
    const absl::Status created = blank.Commit(/*replaces=*/false);
    if (!absl::IsAlreadyExists(created)) KG_RETURN_IF_ERROR(created);
  }
  KG_ASSIGN_OR_RETURN(StateFile file, StateFile::Open(path, on_wait));
  return std::make_unique<FileMark>(folder, std::move(file));
}

}  // namespace keygrove
