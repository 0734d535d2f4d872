// The boundary between C and C++: checks what comes in, and lets only a status go out.
#pragma once

#include <cstring>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "client/c/keygrove.h"

namespace keygrove::c {

// An error for which Abseil's codes have no equivalent.
absl::Status Failure(keygrove_status status, std::string_view message);

keygrove_status CodeOf(const absl::Status& status);

// What a call must find left of its thread's stack. With AVX-512, verifying takes up to 42 KiB, and
// signing 63 KiB. A call that has a key's seeds must also keep clear of kStackReserve.
inline constexpr size_t kStackToVerify = size_t{48} << 10;
inline constexpr size_t kStackToSign = size_t{96} << 10;

// Runs the body of an exported function, and keeps its error for keygrove_last_error. Meanwhile the
// thread cannot be cancelled, and holds the gate of base/threads/fork_gate.h.
keygrove_status Exported(size_t stack, absl::FunctionRef<absl::Status()> body);
inline keygrove_status Exported(absl::FunctionRef<absl::Status()> body) {
  return Exported(kStackToVerify, body);
}

// Runs the host's code, which may fork or wait for a thread that does.
int CallBack(absl::FunctionRef<int()> callback);

// In these, `name` is the argument's name in keygrove.h.
absl::Status Required(const void* pointer, std::string_view name);
absl::StatusOr<ByteView> BytesAt(const void* data, size_t size, std::string_view name,
                                 size_t max_size = PTRDIFF_MAX);
absl::StatusOr<std::string_view> RequiredText(const char* text, std::string_view name);
// Empty for null. An empty string is refused, since it is more often a mistake than a choice.
absl::StatusOr<std::string_view> OptionalText(const char* text, std::string_view name);
// Empty for null.
absl::StatusOr<absl::Span<const char* const>> ListAt(const char* const* texts, size_t count,
                                                     std::string_view name);

// Clears the place of a result, so that a failure leaves nothing in it.
template <class T>
absl::Status ClearResult(T* result, std::string_view name) {
  if (result != nullptr) *result = {};
  return Required(static_cast<const void*>(result), name);
}

// If the buffer is too small, stores `needed` in `*size` and fails.
absl::Status CheckRoom(const void* buffer, size_t capacity, size_t needed, size_t* size);

absl::Status WrongOptionsSize(size_t size);

// `first_size` is the structure's size in the release that introduced it. The fields that an older
// caller lacks are zero.
template <class Options>
absl::StatusOr<Options> OptionsAt(const Options* given, size_t first_size) {
  Options options = {};
  if (given == nullptr) return options;
  if (given->size < first_size || given->size > sizeof(Options)) {
    return WrongOptionsSize(given->size);
  }
  std::memcpy(&options, given, given->size);
  return options;
}

}  // namespace keygrove::c
