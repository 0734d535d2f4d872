// Text files as editors, shells and spreadsheets save them.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/secret.h"

namespace keygrove {

// Turns bytes into UTF-8 without a byte-order mark. It reads UTF-16, with a mark or without; other
// bytes pass as they are. It keeps no copy of them that is not wiped.
class TextDecoder {
 public:
  // Fills the start of a buffer, and returns the number of bytes: zero at the end.
  using Source = std::function<absl::StatusOr<size_t>(absl::Span<uint8_t> buffer)>;

  explicit TextDecoder(Source source);
  TextDecoder(TextDecoder&& other) noexcept;
  ~TextDecoder();

  // The next whole characters, in up to `most` bytes, which is at least 4. Empty at the end. An
  // error is the source's, or BrokenText.
  absl::StatusOr<SecretBytes> Next(size_t most);

 private:
  struct Streams;
  std::unique_ptr<Streams> streams_;
};

absl::Status BrokenText();

// The same for a whole file.
absl::StatusOr<SecretBytes> ToUtf8(ByteView file);

bool IsUtf8(std::string_view text);

}  // namespace keygrove
