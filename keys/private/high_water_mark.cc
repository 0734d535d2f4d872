#include "keys/private/high_water_mark.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/sha256.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

// One line: the format's name, its version, the index, and a checksum of those.
std::string EncodeMark(const SignatureIndex& value) {
  const std::string text = absl::StrCat("keygrove-mark 1 ", value);
  return absl::StrCat(text, " ", Sha256Hex(AsBytes(text)).substr(0, 16), "\n");
}

absl::StatusOr<SignatureIndex> Decode(std::string_view text) {
  const std::vector<std::string_view> words = absl::StrSplit(text, ' ');
  if (words.size() == 4) {
    absl::StatusOr<SignatureIndex> value = SignatureIndex::FromDecimal(words[2]);
    if (value.ok() && EncodeMark(*value) == text) return value;
  }
  return absl::InvalidArgumentError("the high-water mark is damaged, or from a newer release");
}

}  // namespace

absl::StatusOr<HighWaterMark> HighWaterMark::Open(const std::filesystem::path& folder,
                                                  const PrivateKey& key,
                                                  const std::function<void()>& on_wait) {
  const std::filesystem::path path =
      folder / absl::StrCat(Fingerprint(PublicKeyOf(key)), "-", key.range.first, ".mark");
  KG_ASSIGN_OR_RETURN(const bool is_there, StateFile::IsThere(path));
  if (!is_there) {
    KG_RETURN_IF_ERROR(Folder::Create(folder).status());
    const absl::Status created = WriteNewFile(path, AsBytes(EncodeMark(key.range.first)), 0600);
    if (!absl::IsAlreadyExists(created)) KG_RETURN_IF_ERROR(created);
  }
  KG_ASSIGN_OR_RETURN(StateFile file, StateFile::Open(path, on_wait));
  KG_ASSIGN_OR_RETURN(const SecretBytes text, file.Read(4096));
  const absl::StatusOr<SignatureIndex> value = Decode(AsText(text.Reveal()));
  if (!value.ok()) return AboutFile(path, value.status());
  return HighWaterMark(std::move(file), *value, *value == key.range.first);
}

absl::Status HighWaterMark::Raise(const SignatureIndex& value) {
  if (value <= value_) return absl::OkStatus();
  KG_RETURN_IF_ERROR(file_.Replace(AsBytes(EncodeMark(value))));
  value_ = value;
  return absl::OkStatus();
}

}  // namespace keygrove
