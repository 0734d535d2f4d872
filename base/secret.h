// Containers that wipe themselves, cannot be copied by accident and cannot be printed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/bytes.h"

namespace keygrove {

void Wipe(void* memory, size_t size);

// For secrets that a library insists on holding in a string.
void Wipe(std::string& text);

// Mixes the kernel's randomness into this thread's generators in OpenSSL, which two clones of a
// running VM would otherwise share. It must come before OpenSSL draws any secret.
absl::Status StirRandomness();

class SecretBytes {
 public:
  SecretBytes() = default;
  explicit SecretBytes(size_t size) : bytes_(size) {}
  explicit SecretBytes(ByteView bytes) : bytes_(bytes.begin(), bytes.end()) {}
  SecretBytes(SecretBytes&&) noexcept = default;
  SecretBytes& operator=(SecretBytes&& other) noexcept {
    bytes_.swap(other.bytes_);
    return *this;
  }
  ~SecretBytes() { Wipe(bytes_.data(), bytes_.size()); }

  // From OpenSSL's private generator, freshly stirred.
  static absl::StatusOr<SecretBytes> Random(size_t size);

  size_t size() const { return bytes_.size(); }
  ByteView Reveal() const { return bytes_; }
  absl::Span<uint8_t> RevealMutable() { return absl::MakeSpan(bytes_); }

 private:
  Bytes bytes_;  // Never resized, so no stale copy is left behind.
};

SecretBytes JoinSecret(std::initializer_list<ByteView> parts);

// Plain data that holds a secret.
template <class T>
struct Wiped {
  static_assert(std::is_trivially_copyable_v<T>);

  Wiped() = default;
  Wiped(const Wiped&) = delete;
  Wiped& operator=(const Wiped&) = delete;
  ~Wiped() { Wipe(&value, sizeof(value)); }

  T value = {};
};

}  // namespace keygrove
