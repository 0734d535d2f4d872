// The boundary to the application: checks what comes in, and lets only a CK_RV go out.
//
// The module follows OASIS PKCS #11 3.2, whose sections the comments name by their titles.
#pragma once

#include <p11-kit/pkcs11.h>

#include <algorithm>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/c/keygrove.h"

// Starts the definition of one of the standard's functions. As a macro, it also keeps clang-tidy
// from asking for the header's names of parameters, which are not in our style.
#define KG_CRYPTOKI extern "C" CK_RV

namespace keygrove::pkcs11 {

// The application gets only `code`. A `reason` goes to the file that KEYGROVE_TOKEN_LOG names.
absl::Status Failure(CK_RV code, std::string_view reason = "");

// For what libkeygrove has just returned on this thread.
absl::Status FromLibrary(keygrove_status status);

// Runs the body of an exported function. Meanwhile the thread cannot be cancelled.
CK_RV Exported(absl::FunctionRef<absl::Status()> body);

inline absl::Status Required(const void* pointer) {
  return pointer == nullptr ? Failure(CKR_ARGUMENTS_BAD) : absl::OkStatus();
}

// The pointer may be null if there are no items.
template <class T>
absl::StatusOr<absl::Span<T>> ItemsAt(T* items, CK_ULONG count) {
  if ((items == nullptr && count > 0) || count > PTRDIFF_MAX / sizeof(T)) {
    return Failure(CKR_ARGUMENTS_BAD);
  }
  return absl::Span<T>(items, count);
}

// Follows "Conventions for functions returning output in a variable-length buffer".
template <class T>
absl::Status GiveList(absl::Span<const T> items, T* buffer, CK_ULONG* count) {
  if (count == nullptr) return Failure(CKR_ARGUMENTS_BAD);
  const bool is_too_small = buffer != nullptr && *count < items.size();
  *count = items.size();
  if (is_too_small) return Failure(CKR_BUFFER_TOO_SMALL);
  if (buffer != nullptr) std::ranges::copy(items, buffer);
  return absl::OkStatus();
}

// The standard's texts are padded with blanks, and have no terminating zero.
void SetText(absl::Span<CK_UTF8CHAR> field, std::string_view text);

// Keygrove's own.
CK_VERSION ReleaseVersion();

}  // namespace keygrove::pkcs11
