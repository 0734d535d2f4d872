// The one rule by which bytes become text: a byte-order mark decides, and otherwise it is UTF-8.
#pragma once

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/secret.h"

namespace keygrove {

// Gives UTF-8 without a mark, and keeps no copy that is not wiped. Bytes that are not UTF-16 pass
// unchecked, since a passphrase in Latin-1 must go on opening its key.
class TextDecoder {
 public:
  // The text so far, but for a character that the next piece will complete.
  absl::StatusOr<SecretBytes> Decode(ByteView piece, bool is_last);

 private:
  std::optional<int> encoding_;
  SecretBytes rest_;
};

// The same for a whole file.
absl::StatusOr<SecretBytes> ToUtf8(ByteView file);

// Such a file is refused, with that cause.
inline bool StartsLikeUnmarkedUtf16(ByteView file) {
  return file.size() >= 2 && (file[0] == 0) != (file[1] == 0);
}

bool IsUtf8(std::string_view text);

// UTF-8 with nothing that a terminal would obey, or that XML forbids.
bool IsPrintable(std::string_view text);

}  // namespace keygrove
