// "Session management functions".
#include "base/files/folder.h"
#include "base/status_macros.h"
#include "client/pkcs11/token.h"

namespace keygrove::pkcs11 {

// It never calls `notify`, which the standard allows.
KG_CRYPTOKI C_OpenSession(CK_SLOT_ID slot, CK_FLAGS flags, void* /*application*/,
                          CK_NOTIFY /*notify*/, CK_SESSION_HANDLE* handle) {
  return WithToken(slot, [&](Token& token) {
    KG_RETURN_IF_ERROR(Required(handle));
    if ((flags & CKF_SERIAL_SESSION) == 0) return Failure(CKR_SESSION_PARALLEL_NOT_SUPPORTED);
    if ((flags & CKF_ASYNC_SESSION) != 0) return Failure(CKR_SESSION_ASYNC_NOT_SUPPORTED);
    KG_RETURN_IF_ERROR(Folder::Open(*token.folder()).status());
    *handle = token.OpenSession(flags & (CKF_SERIAL_SESSION | CKF_RW_SESSION));
    return absl::OkStatus();
  });
}

KG_CRYPTOKI C_CloseSession(CK_SESSION_HANDLE handle) {
  return WithSession(handle, [&](Token& token, Session&) {
    token.CloseSession(handle);
    return absl::OkStatus();
  });
}

KG_CRYPTOKI C_CloseAllSessions(CK_SLOT_ID slot) {
  return WithToken(slot, [&](Token& token) {
    token.CloseAllSessions();
    return absl::OkStatus();
  });
}

KG_CRYPTOKI C_GetSessionInfo(CK_SESSION_HANDLE handle, CK_SESSION_INFO* info) {
  return WithSession(handle, [&](Token& token, Session& session) {
    KG_RETURN_IF_ERROR(Required(info));
    const bool may_write = (session.flags & CKF_RW_SESSION) != 0;
    const CK_STATE as_user = may_write ? CKS_RW_USER_FUNCTIONS : CKS_RO_USER_FUNCTIONS;
    const CK_STATE as_anyone = may_write ? CKS_RW_PUBLIC_SESSION : CKS_RO_PUBLIC_SESSION;
    *info = {kSlot, token.pin() != nullptr ? as_user : as_anyone, session.flags, 0};
    return absl::OkStatus();
  });
}

KG_CRYPTOKI C_SessionCancel(CK_SESSION_HANDLE handle, CK_FLAGS flags) {
  return WithSession(handle, [&](Token&, Session& session) {
    if ((flags & CKF_FIND_OBJECTS) != 0) session.search.reset();
    if ((flags & CKF_SIGN) != 0) session.signing.reset();
    if ((flags & CKF_VERIFY) != 0) session.verifying.reset();
    return absl::OkStatus();
  });
}

KG_CRYPTOKI C_Login(CK_SESSION_HANDLE handle, CK_USER_TYPE user, CK_UTF8CHAR* pin,
                    CK_ULONG pin_size) {
  return C_LoginUser(handle, user, pin, pin_size, nullptr, 0);
}

// The token has one user, under any name.
KG_CRYPTOKI C_LoginUser(CK_SESSION_HANDLE handle, CK_USER_TYPE user, CK_UTF8CHAR* pin,
                        CK_ULONG pin_size, CK_UTF8CHAR* name, CK_ULONG name_size) {
  return WithSession(handle, [&](Token& token, Session&) -> absl::Status {
    // No key has CKA_ALWAYS_AUTHENTICATE, and there is no security officer.
    if (user == CKU_CONTEXT_SPECIFIC) return Failure(CKR_OPERATION_NOT_INITIALIZED);
    if (user != CKU_USER) return Failure(CKR_USER_TYPE_INVALID);
    KG_RETURN_IF_ERROR(ItemsAt(name, name_size).status());
    KG_ASSIGN_OR_RETURN(const ByteView text, ItemsAt(pin, pin_size));
    if (token.pin() != nullptr) return Failure(CKR_USER_ALREADY_LOGGED_IN);
    if (text.size() > kMaxPinSize) return Failure(CKR_PIN_INCORRECT);
    Pin secret = std::make_shared<SecretBytes>(text);
    KG_ASSIGN_OR_RETURN(const auto listing, token.List());
    KG_RETURN_IF_ERROR(listing->CheckPin(*secret));
    return token.LogIn(handle, std::move(secret));
  });
}

KG_CRYPTOKI C_Logout(CK_SESSION_HANDLE handle) {
  return WithSession(handle, [&](Token& token, Session&) { return token.LogOut(); });
}

}  // namespace keygrove::pkcs11
