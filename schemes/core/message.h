// A message that is read as a stream, and what a signature says of it besides its bytes.
#pragma once

#include <functional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/bytes.h"

namespace keygrove {

// Passes a message to `take`, piece by piece. It is called once, except when SLH-DSA signs a
// message of over kLongestMessageReadOnce without a pre-hash: FIPS 205 hashes that twice.
using MessageSource = std::function<absl::Status(const std::function<void(ByteView)>& take)>;

inline constexpr size_t kLongestMessageReadOnce = size_t{1} << 20;

// `message` must outlive the source.
inline MessageSource MessageIn(ByteView message) {
  return [message](const std::function<void(ByteView)>& take) {
    take(message);
    return absl::OkStatus();
  };
}

// Passes pieces to `take` until it returns false. A source that asks WantsMore then stops reading.
absl::Status ReadWhile(const MessageSource& message, absl::FunctionRef<bool(ByteView)> take);

// False once the reader behind a source's `take` has had enough.
bool WantsMore(const std::function<void(ByteView)>& take);

// The whole message, or else its first `limit` bytes and one more, which shows that it is too long.
absl::StatusOr<Bytes> ReadUpTo(const MessageSource& message, size_t limit);

// For SLH-DSA. A signature is valid only under the options that it was made with.
struct MessageOptions {
  Bytes context;             // Up to 255 bytes.
  std::string prehash = "";  // NIST's name of the hash that stands for the message, if any.
  bool is_digest = false;    // What is given as the message is its finished digest under that hash.

  bool operator==(const MessageOptions&) const = default;
};

}  // namespace keygrove
