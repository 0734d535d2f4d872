// "Functions for verifying signatures and MACs". They come in two families: C_VerifyInit's takes
// the signature at the end, and C_VerifySignatureInit's at the start.
#include "base/status_macros.h"
#include "client/pkcs11/token.h"

namespace keygrove::pkcs11 {
namespace {

enum class SignatureComes : uint8_t { kFirst, kLast };

absl::Status StartVerifying(const Token& token, Session& session, const CK_MECHANISM* mechanism,
                            CK_OBJECT_HANDLE key, std::optional<Bytes> signature) {
  if (mechanism == nullptr) {
    session.verifying.reset();
    return absl::OkStatus();
  }
  if (session.verifying.has_value()) return Failure(CKR_OPERATION_ACTIVE);
  KG_ASSIGN_OR_RETURN(Operation operation,
                      Operation::Start(*mechanism, token.FindObject(key), CKO_PUBLIC_KEY));
  session.verifying = {std::move(operation), std::move(signature)};
  return absl::OkStatus();
}

// A call of the other family does not end the operation, since it is not that call's.
absl::StatusOr<Verification> TakeVerification(Session& session, SignatureComes when) {
  if (session.verifying.has_value() &&
      session.verifying->signature.has_value() != (when == SignatureComes::kFirst)) {
    return Failure(CKR_OPERATION_NOT_INITIALIZED);
  }
  return TakeActive(session.verifying);
}

CK_RV AddToVerification(CK_SESSION_HANDLE handle, SignatureComes when, const CK_BYTE* part,
                        CK_ULONG size) {
  return WithSession(handle, [&](Token&, Session& session) -> absl::Status {
    KG_ASSIGN_OR_RETURN(Verification active, TakeVerification(session, when));
    KG_RETURN_IF_ERROR(active.operation.Add(part, size));
    session.verifying = std::move(active);
    return absl::OkStatus();
  });
}

absl::Status Judge(const Operation& operation, const absl::StatusOr<ByteView>& message,
                   const absl::StatusOr<ByteView>& signature) {
  KG_RETURN_IF_ERROR(message.status());
  KG_RETURN_IF_ERROR(signature.status());
  KG_ASSIGN_OR_RETURN(const PublicKeyHandle verifier, operation.key().Verifier());
  const keygrove_message_options options = operation.Options();
  const keygrove_status status = keygrove_verify(verifier.get(), message->data(), message->size(),
                                                 &options, signature->data(), signature->size());
  if (status != KEYGROVE_INVALID_SIGNATURE) return FromLibrary(status);
  const size_t size = operation.key().signature_size;
  const bool has_wrong_size = size > 0 && size != signature->size();
  return Failure(has_wrong_size ? CKR_SIGNATURE_LEN_RANGE : CKR_SIGNATURE_INVALID,
                 keygrove_last_error());
}

}  // namespace

KG_CRYPTOKI C_VerifyInit(CK_SESSION_HANDLE handle, CK_MECHANISM* mechanism, CK_OBJECT_HANDLE key) {
  return WithSession(handle, [&](Token& token, Session& session) {
    return StartVerifying(token, session, mechanism, key, std::nullopt);
  });
}

KG_CRYPTOKI C_Verify(CK_SESSION_HANDLE handle, CK_BYTE* data, CK_ULONG data_size,
                     CK_BYTE* signature, CK_ULONG signature_size) {
  return WithSession(handle, [&](Token&, Session& session) -> absl::Status {
    KG_ASSIGN_OR_RETURN(const auto active, TakeVerification(session, SignatureComes::kLast));
    return Judge(active.operation, active.operation.Whole(data, data_size),
                 ItemsAt<const CK_BYTE>(signature, signature_size));
  });
}

KG_CRYPTOKI C_VerifyUpdate(CK_SESSION_HANDLE handle, CK_BYTE* part, CK_ULONG part_size) {
  return AddToVerification(handle, SignatureComes::kLast, part, part_size);
}

KG_CRYPTOKI C_VerifyFinal(CK_SESSION_HANDLE handle, CK_BYTE* signature, CK_ULONG signature_size) {
  return WithSession(handle, [&](Token&, Session& session) -> absl::Status {
    KG_ASSIGN_OR_RETURN(const auto active, TakeVerification(session, SignatureComes::kLast));
    return Judge(active.operation, active.operation.Collected(),
                 ItemsAt<const CK_BYTE>(signature, signature_size));
  });
}

KG_CRYPTOKI C_VerifySignatureInit(CK_SESSION_HANDLE handle, CK_MECHANISM* mechanism,
                                  CK_OBJECT_HANDLE key, CK_BYTE* signature,
                                  CK_ULONG signature_size) {
  return WithSession(handle, [&](Token& token, Session& session) -> absl::Status {
    KG_ASSIGN_OR_RETURN(const ByteView bytes, ItemsAt(signature, signature_size));
    return StartVerifying(token, session, mechanism, key, ToBytes(bytes));
  });
}

KG_CRYPTOKI C_VerifySignature(CK_SESSION_HANDLE handle, CK_BYTE* data, CK_ULONG data_size) {
  return WithSession(handle, [&](Token&, Session& session) -> absl::Status {
    KG_ASSIGN_OR_RETURN(const auto active, TakeVerification(session, SignatureComes::kFirst));
    return Judge(active.operation, active.operation.Whole(data, data_size),
                 ByteView(*active.signature));
  });
}

KG_CRYPTOKI C_VerifySignatureUpdate(CK_SESSION_HANDLE handle, CK_BYTE* part, CK_ULONG part_size) {
  return AddToVerification(handle, SignatureComes::kFirst, part, part_size);
}

KG_CRYPTOKI C_VerifySignatureFinal(CK_SESSION_HANDLE handle) {
  return WithSession(handle, [&](Token&, Session& session) -> absl::Status {
    KG_ASSIGN_OR_RETURN(const auto active, TakeVerification(session, SignatureComes::kFirst));
    return Judge(active.operation, active.operation.Collected(), ByteView(*active.signature));
  });
}

}  // namespace keygrove::pkcs11
