#include "keys/private/high_water_mark.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/sha256.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

struct MarkLine {
  SignatureIndex value;
  // Tells the mark of a bound key from one that an unbound copy has started in another folder.
  std::string id;
};

// The format's name, its version, the index, in version 2 the id, and a checksum of those.
std::string EncodeMark(const MarkLine& line) {
  const std::string text = line.id.empty()
                               ? absl::StrCat("keygrove-mark 1 ", line.value)
                               : absl::StrCat("keygrove-mark 2 ", line.value, " ", line.id);
  return absl::StrCat(text, " ", Sha256Hex(AsBytes(text)).substr(0, 16), "\n");
}

absl::StatusOr<MarkLine> DecodeMark(std::string_view text) {
  const std::vector<std::string> words = absl::StrSplit(text, ' ');
  if (words.size() == 4 || words.size() == 5) {
    const absl::StatusOr<SignatureIndex> value = SignatureIndex::FromDecimal(words[2]);
    MarkLine line = {value.value_or(0), words.size() == 5 ? words[3] : ""};
    if (EncodeMark(line) == text) return line;
  }
  return absl::InvalidArgumentError("the high-water mark is damaged, or from a newer release");
}

absl::Status NotItsMark(const std::filesystem::path& folder, std::string_view why) {
  return absl::FailedPreconditionError(
      absl::StrCat("the key is bound to its high-water mark, but ", Shown(folder), " ", why,
                   "; give the --state-dir that it was bound to. If that is lost, see `keygrove "
                   "advance --help`"));
}

}  // namespace

absl::StatusOr<HighWaterMark> HighWaterMark::Open(const std::filesystem::path& folder,
                                                  const PrivateKey& key,
                                                  const std::function<void()>& on_wait) {
  const std::filesystem::path path =
      folder / absl::StrCat(Fingerprint(PublicKeyOf(key)), "-", key.range.first, ".mark");
  const bool is_bound = !key.mark_id.empty();
  KG_ASSIGN_OR_RETURN(const bool is_there, StateFile::IsThere(path));
  if (!is_there) {
    if (is_bound) return NotItsMark(folder, "has no mark for it");
    KG_RETURN_IF_ERROR(Folder::Create(folder).status());
    const absl::Status created =
        WriteNewFile(path, AsBytes(EncodeMark({key.range.first, ""})), 0600);
    if (!absl::IsAlreadyExists(created)) KG_RETURN_IF_ERROR(created);
  }
  KG_ASSIGN_OR_RETURN(StateFile file, StateFile::Open(path, on_wait));
  KG_ASSIGN_OR_RETURN(const SecretBytes text, file.Read(4096));
  const absl::StatusOr<MarkLine> line = DecodeMark(AsText(text.Reveal()));
  if (!line.ok()) return AboutFile(path, line.status());
  if (is_bound && line->id != key.mark_id) return NotItsMark(folder, "has another one");
  return HighWaterMark(std::move(file), line->value, line->id,
                       line->value == key.range.first && line->id.empty());
}

absl::Status HighWaterMark::Raise(const SignatureIndex& value) {
  if (value <= value_) return absl::OkStatus();
  KG_RETURN_IF_ERROR(file_.Replace(AsBytes(EncodeMark({value, id_}))));
  value_ = value;
  return absl::OkStatus();
}

absl::StatusOr<std::string> HighWaterMark::Bind(const SignatureIndex& value) {
  KG_ASSIGN_OR_RETURN(const SecretBytes random, SecretBytes::Random(16));
  const MarkLine line = {std::max(value, value_), id_.empty() ? ToHex(random.Reveal()) : id_};
  KG_RETURN_IF_ERROR(file_.Replace(AsBytes(EncodeMark(line))));
  value_ = line.value;
  id_ = line.id;
  return id_;
}

}  // namespace keygrove
