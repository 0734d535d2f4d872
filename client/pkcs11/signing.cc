// "Signing and MACing functions".
#include "base/status_macros.h"
#include "client/pkcs11/token.h"

namespace keygrove::pkcs11 {
namespace {

// `buffer` has room for the key's signature_size.
absl::Status SignInto(const Operation& operation, keygrove_signer* signer, ByteView message,
                      CK_BYTE* buffer, CK_ULONG* size) {
  // The key's profile may want bare signatures, but CKM_HSS gives those of RFC 8554, section 6.2.
  const size_t count_size = keygrove_signer_is_bare(signer) != 0 ? kHssCountSize : 0;
  const keygrove_message_options options = operation.Options();
  size_t written = 0;
  KG_RETURN_IF_ERROR(FromLibrary(keygrove_sign(signer, message.data(), message.size(), &options,
                                               buffer + count_size, *size - count_size, &written)));
  std::fill_n(buffer, count_size, 0);
  *size = count_size + written;
  return absl::OkStatus();
}

// A query for the size, or a buffer that is too small, leaves the operation active and spends
// nothing. Neither opens the key if its size is known.
absl::Status Finish(const Token& token, Session& session, Operation& operation, ByteView message,
                    CK_BYTE* buffer, CK_ULONG* size) {
  KG_RETURN_IF_ERROR(Required(size));
  const Key& key = operation.key();
  const auto has_room = [&] { return buffer != nullptr && *size >= key.signature_size; };
  bool has_signed = false;
  if (key.signature_size == 0 || has_room()) {
    KG_RETURN_IF_ERROR(key.WithSigner(token.pin(), [&](keygrove_signer* signer) {
      has_signed = has_room();
      return has_signed ? SignInto(operation, signer, message, buffer, size) : absl::OkStatus();
    }));
  }
  if (has_signed) return absl::OkStatus();
  *size = key.signature_size;
  session.signing = std::move(operation);
  return buffer == nullptr ? absl::OkStatus() : Failure(CKR_BUFFER_TOO_SMALL);
}

}  // namespace

KG_CRYPTOKI C_SignInit(CK_SESSION_HANDLE handle, CK_MECHANISM* mechanism, CK_OBJECT_HANDLE key) {
  return WithSession(handle, [&](Token& token, Session& session) -> absl::Status {
    if (mechanism == nullptr) {
      session.signing.reset();
      return absl::OkStatus();
    }
    if (session.signing.has_value()) return Failure(CKR_OPERATION_ACTIVE);
    KG_ASSIGN_OR_RETURN(session.signing,
                        Operation::Start(*mechanism, token.FindObject(key), CKO_PRIVATE_KEY));
    return absl::OkStatus();
  });
}

KG_CRYPTOKI C_Sign(CK_SESSION_HANDLE handle, CK_BYTE* data, CK_ULONG data_size, CK_BYTE* signature,
                   CK_ULONG* signature_size) {
  return WithSession(handle, [&](Token& token, Session& session) -> absl::Status {
    KG_ASSIGN_OR_RETURN(Operation operation, TakeActive(session.signing));
    KG_ASSIGN_OR_RETURN(const ByteView message, operation.Whole(data, data_size));
    return Finish(token, session, operation, message, signature, signature_size);
  });
}

KG_CRYPTOKI C_SignUpdate(CK_SESSION_HANDLE handle, CK_BYTE* part, CK_ULONG part_size) {
  return WithSession(handle, [&](Token&, Session& session) -> absl::Status {
    KG_ASSIGN_OR_RETURN(Operation operation, TakeActive(session.signing));
    KG_RETURN_IF_ERROR(operation.Add(part, part_size));
    session.signing = std::move(operation);
    return absl::OkStatus();
  });
}

KG_CRYPTOKI C_SignFinal(CK_SESSION_HANDLE handle, CK_BYTE* signature, CK_ULONG* signature_size) {
  return WithSession(handle, [&](Token& token, Session& session) -> absl::Status {
    KG_ASSIGN_OR_RETURN(Operation operation, TakeActive(session.signing));
    KG_ASSIGN_OR_RETURN(const ByteView message, operation.Collected());
    return Finish(token, session, operation, message, signature, signature_size);
  });
}

}  // namespace keygrove::pkcs11
