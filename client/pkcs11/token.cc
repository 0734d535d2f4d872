#include "client/pkcs11/token.h"

#include <pthread.h>

#include "base/environment.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "base/threads/fork_gate.h"

namespace keygrove::pkcs11 {
namespace {

struct Process {
  std::mutex mutex;
  std::shared_ptr<Token> token;
  // It outlasts a token, so that a handle from before C_Finalize or fork never names another key.
  CK_ULONG last_handle = CK_INVALID_HANDLE;
};

// Never destroyed, since applications call C_Finalize as they exit.
Process& ThisProcess() {
  static auto* const kProcess = new Process;
  return *kProcess;
}

// Guards Process and every Token. The gate keeps fork from copying them in the middle of a change.
struct Tables {
  const ForkGate gate = ForkGate::Hold();
  const std::scoped_lock<std::mutex> lock{ThisProcess().mutex};
};

// The module has a gate of its own. It starts after libkeygrove's, so fork closes it first, and
// those who hold it can still finish their calls of the library.
[[gnu::constructor]] void PrepareForFork() {
  ThisProcess();
  StartForkGate();
  pthread_atfork(nullptr, nullptr, [] { ThisProcess().token.reset(); });
}

}  // namespace

absl::Status Token::Initialize() {
  std::optional<std::filesystem::path> folder = FromEnvironment("KEYGROVE_TOKEN_DIR");
  if (folder.has_value()) {
    std::error_code error;
    folder = std::filesystem::absolute(*folder, error);  // A daemon changes its directory later.
    if (error) return Failure(CKR_FUNCTION_FAILED, FileError("find", ".", error.value()).message());
  }
  const Tables tables;
  if (ThisProcess().token != nullptr) return Failure(CKR_CRYPTOKI_ALREADY_INITIALIZED);
  ThisProcess().token = std::make_shared<Token>(std::move(folder));
  return absl::OkStatus();
}

absl::Status Token::Finalize() {
  const Tables tables;
  if (ThisProcess().token == nullptr) return Failure(CKR_CRYPTOKI_NOT_INITIALIZED);
  ThisProcess().token.reset();
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Token>> Token::Current() {
  const Tables tables;
  if (ThisProcess().token == nullptr) return Failure(CKR_CRYPTOKI_NOT_INITIALIZED);
  return ThisProcess().token;
}

absl::StatusOr<std::shared_ptr<const Listing>> Token::List() {
  const std::shared_ptr<const Listing> earlier = [&] {
    const Tables tables;
    return listing_;
  }();
  KG_ASSIGN_OR_RETURN(Listing listing, Listing::Read(*folder_, *earlier));
  const Tables tables;
  return listing_ = std::make_shared<Listing>(std::move(listing));
}

CK_SESSION_HANDLE Token::OpenSession(CK_FLAGS flags) {
  const Tables tables;
  const CK_SESSION_HANDLE handle = ++ThisProcess().last_handle;
  sessions_.emplace(handle, std::make_shared<Session>(flags));
  return handle;
}

std::shared_ptr<Session> Token::FindSession(CK_SESSION_HANDLE handle) const {
  const Tables tables;
  const auto found = sessions_.find(handle);
  return found == sessions_.end() ? nullptr : found->second;
}

void Token::CloseSession(CK_SESSION_HANDLE handle) {
  const Tables tables;
  sessions_.erase(handle);
  if (sessions_.empty()) ForgetLogin();
}

void Token::CloseAllSessions() {
  const Tables tables;
  sessions_.clear();
  ForgetLogin();
}

CK_ULONG Token::CountSessions(CK_FLAGS flags) const {
  const Tables tables;
  return std::ranges::count_if(
      sessions_, [&](const auto& entry) { return (entry.second->flags & flags) == flags; });
}

Pin Token::pin() const {
  const Tables tables;
  return pin_;
}

absl::Status Token::LogIn(CK_SESSION_HANDLE session, Pin pin) {
  const Tables tables;
  // While the PIN was checked, other threads may have logged in, or have closed every session.
  if (!sessions_.contains(session)) return Failure(CKR_SESSION_CLOSED);
  if (pin_ != nullptr) return Failure(CKR_USER_ALREADY_LOGGED_IN);
  pin_ = std::move(pin);
  return absl::OkStatus();
}

absl::Status Token::LogOut() {
  const Tables tables;
  if (pin_ == nullptr) return Failure(CKR_USER_NOT_LOGGED_IN);
  ForgetLogin();
  return absl::OkStatus();
}

// "C_Logout": the handles of private objects stay invalid, also after the next login.
void Token::ForgetLogin() {
  pin_.reset();
  std::erase_if(objects_, [](const auto& entry) { return entry.second.IsPrivate(); });
  std::erase_if(handles_, [&](const auto& entry) { return !objects_.contains(entry.second); });
}

std::optional<CK_OBJECT_HANDLE> Token::HandleOf(const Object& object) {
  const std::pair name(object.UniqueId(), object.IsPrivate());
  const Tables tables;
  if (object.IsPrivate() && pin_ == nullptr) return std::nullopt;
  CK_OBJECT_HANDLE& handle = handles_[name];
  if (handle == CK_INVALID_HANDLE) handle = ++ThisProcess().last_handle;
  objects_.insert_or_assign(handle, object);
  return handle;
}

std::optional<Object> Token::FindObject(CK_OBJECT_HANDLE handle) const {
  const Tables tables;
  const auto found = objects_.find(handle);
  return found == objects_.end() ? std::nullopt : std::optional(found->second);
}

CK_RV WithModule(absl::FunctionRef<absl::Status(Token&)> body) {
  return Exported([&]() -> absl::Status {
    KG_ASSIGN_OR_RETURN(const std::shared_ptr<Token> token, Token::Current());
    return body(*token);
  });
}

CK_RV WithToken(CK_SLOT_ID slot, absl::FunctionRef<absl::Status(Token&)> body) {
  return WithModule([&](Token& token) {
    if (slot != kSlot) return Failure(CKR_SLOT_ID_INVALID);
    if (!token.folder().has_value()) {
      return Failure(CKR_TOKEN_NOT_PRESENT, "set KEYGROVE_TOKEN_DIR to a folder of keys");
    }
    return body(token);
  });
}

CK_RV WithSession(CK_SESSION_HANDLE handle,
                  absl::FunctionRef<absl::Status(Token&, Session&)> body) {
  return WithModule([&](Token& token) {
    const std::shared_ptr<Session> session = token.FindSession(handle);
    if (session == nullptr) return Failure(CKR_SESSION_HANDLE_INVALID);
    const std::scoped_lock lock(session->mutex);
    return body(token, *session);
  });
}

}  // namespace keygrove::pkcs11
