// All that the module holds between C_Initialize and C_Finalize: sessions, the login and handles.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "client/pkcs11/listing.h"
#include "client/pkcs11/operation.h"

namespace keygrove::pkcs11 {

inline constexpr CK_SLOT_ID kSlot = 0;

struct Verification {
  Operation operation;
  std::optional<Bytes> signature;  // Only C_VerifySignatureInit gives it at the start.
};

struct Session {
  explicit Session(CK_FLAGS chosen) : flags(chosen) {}

  const CK_FLAGS flags;
  std::mutex mutex;  // Held for the whole of each call on the session.
  std::optional<std::deque<CK_OBJECT_HANDLE>> search;
  std::optional<Operation> signing;
  std::optional<Verification> verifying;
};

// Thread-safe. It holds its lock only for its own tables, and never while libkeygrove runs, so that
// a session which waits for a key delays no other.
class Token {
 public:
  // A child of fork has no token until it calls Initialize itself.
  static absl::Status Initialize();
  static absl::Status Finalize();
  static absl::StatusOr<std::shared_ptr<Token>> Current();

  explicit Token(std::optional<std::filesystem::path> folder) : folder_(std::move(folder)) {}

  // Empty if KEYGROVE_TOKEN_DIR names none, and the slot is then empty too.
  const std::optional<std::filesystem::path>& folder() const { return folder_; }

  // Looks at the folder again.
  absl::StatusOr<std::shared_ptr<const Listing>> List();

  CK_SESSION_HANDLE OpenSession(CK_FLAGS flags);
  std::shared_ptr<Session> FindSession(CK_SESSION_HANDLE handle) const;
  // Both log out when the last session goes.
  void CloseSession(CK_SESSION_HANDLE handle);
  void CloseAllSessions();
  // Those that have all of `flags`.
  CK_ULONG CountSessions(CK_FLAGS flags) const;

  Pin pin() const;
  absl::Status LogIn(CK_SESSION_HANDLE session, Pin pin);
  absl::Status LogOut();

  // An object keeps its handle. Empty for a private one while no one is logged in.
  std::optional<CK_OBJECT_HANDLE> HandleOf(const Object& object);
  std::optional<Object> FindObject(CK_OBJECT_HANDLE handle) const;

 private:
  void ForgetLogin();

  const std::optional<std::filesystem::path> folder_;
  std::shared_ptr<const Listing> listing_ = std::make_shared<Listing>();
  std::map<CK_SESSION_HANDLE, std::shared_ptr<Session>> sessions_;
  std::map<CK_OBJECT_HANDLE, Object> objects_;
  std::map<std::pair<std::string, bool>, CK_OBJECT_HANDLE> handles_;  // By UniqueId and IsPrivate.
  Pin pin_;
};

// Each runs the body of an exported function, once the module is initialized and the slot's token
// or the session is known to be there.
CK_RV WithModule(absl::FunctionRef<absl::Status(Token&)> body);
CK_RV WithToken(CK_SLOT_ID slot, absl::FunctionRef<absl::Status(Token&)> body);
CK_RV WithSession(CK_SESSION_HANDLE handle, absl::FunctionRef<absl::Status(Token&, Session&)> body);

}  // namespace keygrove::pkcs11
