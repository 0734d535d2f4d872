#include "keys/marks/account.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/cause.h"
#include "base/environment.h"
#include "base/status_macros.h"
#include "keys/marks/file_mark.h"

namespace keygrove {

absl::StatusOr<std::optional<std::filesystem::path>> OpenAccount() {
  const std::optional<std::filesystem::path> named = AccountFolder();
  if (!named.has_value()) return std::nullopt;
  // A program may change its working folder while it has a key open.
  std::error_code error;
  std::filesystem::path account = std::filesystem::absolute(*named, error);
  if (error) return FileError("examine", *named, error.value());
  absl::Status status = Folder::Create(account).status();
  if (status.ok() && faccessat(AT_FDCWD, account.c_str(), W_OK, AT_EACCESS) != 0) {
    status = FileError("write in", account);
  }
  if (status.ok()) return account;
  // FileError gives this code for a path or a right, and another for a failing disk.
  if (absl::IsInvalidArgument(status) && !FromEnvironment(kAccountVariable).has_value()) {
    return std::nullopt;
  }
  return status;
}

absl::StatusOr<std::string> IdOfAccount(const std::filesystem::path& account) {
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<MarkStore> store,
                      OpenMarkFile(account / "account.mark", 0, MarkNeed::kAny, nullptr));
  KG_ASSIGN_OR_RETURN(Mark mark, ReadMark(*store));
  KG_RETURN_IF_ERROR(BindMark(*store, mark, 0));
  return mark.id;
}

absl::Status NoGuard() {
  return WithCause(absl::FailedPreconditionError(
                       "the key's file system cannot tell a file from its copies, and this account "
                       "has no folder for marks"),
                   Cause::kNoGuard);
}

}  // namespace keygrove
