#include "keys/private/seed_file.h"

#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "base/text.h"

namespace keygrove {
namespace {

constexpr size_t kMaxSeedFileSize = 4096;

// All ones if low <= c <= high, else zero. Digits are secret, so they steer no branch or address.
int InRange(int c, int low, int high) { return ((low - 1 - c) & (c - high - 1)) >> 8; }

}  // namespace

absl::StatusOr<SecretBytes> ReadSeedFile(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxSeedFileSize));
  const absl::StatusOr<SecretBytes> decoded = ToUtf8(file.Reveal());
  if (!decoded.ok()) return AboutFile(path, decoded.status());
  const ByteView text = decoded->Reveal();
  SecretBytes seeds(text.size() / 2 + 1);
  size_t digits = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const int c = text[at];
    if ((InRange(c, '\t', '\r') | InRange(c, ' ', ' ')) != 0) continue;
    const int lower = c | 0x20;
    const int is_number = InRange(c, '0', '9');
    const int is_letter = InRange(lower, 'a', 'f');
    if ((is_number | is_letter) == 0) {
      return absl::InvalidArgumentError(
          absl::StrCat(Shown(path), ": character ", at + 1, " is not a hex digit"));
    }
    const int value = (is_number & (c - '0')) | (is_letter & (lower - 'a' + 10));
    seeds.RevealMutable()[digits / 2] |= value << (digits % 2 == 0 ? 4 : 0);
    ++digits;
  }
  if (digits % 2 == 1) {
    return absl::InvalidArgumentError(
        absl::StrCat(Shown(path), " holds an odd number of hex digits (", digits, ")"));
  }
  return SecretBytes(seeds.Reveal().first(digits / 2));
}

}  // namespace keygrove
