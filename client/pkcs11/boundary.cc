#include "client/pkcs11/boundary.h"

#include <fcntl.h>
#include <pthread.h>

#include <charconv>
#include <exception>
#include <new>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "base/environment.h"
#include "base/files/file_io.h"

namespace keygrove::pkcs11 {
namespace {

constexpr std::string_view kCodePayload = "CK_RV";

CK_RV CodeOf(const absl::Status& status) {
  if (status.ok()) return CKR_OK;
  const auto payload = status.GetPayload(kCodePayload);
  // Those without a code come from base/, and are about the token's files.
  return payload.has_value() ? ReadBigEndian(AsBytes(std::string(*payload))) : CKR_DEVICE_ERROR;
}

// A log that cannot be written must not hide the failure that it was to explain.
void Log(std::string_view reason) {
  const std::optional<std::string> path = FromEnvironment("KEYGROVE_TOKEN_LOG");
  if (reason.empty() || !path.has_value()) return;
  const Descriptor file = OpenAt(AT_FDCWD, path->c_str(), O_WRONLY | O_APPEND | O_CREAT, 0600);
  if (!file.valid()) return;
  WriteAll(file.get(), *path, AsBytes(absl::StrCat("keygrove: ", reason, "\n"))).IgnoreError();
}

}  // namespace

absl::Status Failure(CK_RV code, std::string_view reason) {
  absl::Status failure = absl::UnknownError(reason);
  failure.SetPayload(kCodePayload, absl::Cord(AsText(BigEndian<sizeof(code)>(code))));
  return failure;
}

absl::Status FromLibrary(keygrove_status status) {
  switch (status) {
    case KEYGROVE_OK:
      return absl::OkStatus();
    case KEYGROVE_UNSAFE_STATE:
      return Failure(CKR_DEVICE_ERROR, keygrove_last_error());
    case KEYGROVE_EXHAUSTED:
      return Failure(CKR_KEY_EXHAUSTED, keygrove_last_error());
    case KEYGROVE_REFUSED:
      return Failure(CKR_FUNCTION_REJECTED, keygrove_last_error());
    case KEYGROVE_NO_MEMORY:
      return Failure(CKR_HOST_MEMORY, keygrove_last_error());
    case KEYGROVE_NEEDS_PASSPHRASE:
      return Failure(CKR_USER_NOT_LOGGED_IN, keygrove_last_error());
    default:
      return Failure(CKR_FUNCTION_FAILED, keygrove_last_error());
  }
}

CK_RV Exported(absl::FunctionRef<absl::Status()> body) {
  // Destructors close files, and a cancellation in one would end the process.
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  const absl::Cleanup restore = [&] { pthread_setcancelstate(cancellation, nullptr); };
  try {
    const absl::Status status = body();
    if (!status.ok()) Log(status.message());
    return CodeOf(status);
  } catch (const std::bad_alloc&) {
    return CKR_HOST_MEMORY;
  } catch (const std::exception&) {
    return CKR_GENERAL_ERROR;
  }
}

void SetText(absl::Span<CK_UTF8CHAR> field, std::string_view text) {
  std::ranges::fill(field, ' ');
  std::ranges::copy(text.substr(0, field.size()), field.begin());
}

CK_VERSION ReleaseVersion() {
  constexpr std::string_view kText = KEYGROVE_VERSION;
  CK_VERSION version = {};
  const char* dot = std::from_chars(kText.begin(), kText.end(), version.major).ptr;
  std::from_chars(dot + 1, kText.end(), version.minor);
  return version;
}

}  // namespace keygrove::pkcs11
