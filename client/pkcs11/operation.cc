#include "client/pkcs11/operation.h"

#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"

namespace keygrove::pkcs11 {

absl::StatusOr<Operation> Operation::Start(const CK_MECHANISM& given,
                                           const std::optional<Object>& object,
                                           CK_OBJECT_CLASS needed) {
  if (!object.has_value()) return Failure(CKR_KEY_HANDLE_INVALID);
  KG_ASSIGN_OR_RETURN(Mechanism mechanism, Mechanism::From(given));
  if (mechanism.key_type != object->key->type) {
    return Failure(CKR_KEY_TYPE_INCONSISTENT,
                   absl::StrCat(Shown(object->key->path), ": the mechanism is for another scheme"));
  }
  if (object->object_class != needed) return Failure(CKR_KEY_FUNCTION_NOT_PERMITTED);
  return Operation(object->key, std::move(mechanism));
}

absl::StatusOr<ByteView> Operation::Whole(const CK_BYTE* data, CK_ULONG size) const {
  if (parts_.has_value()) {
    return Failure(CKR_OPERATION_ACTIVE, "a message that came in parts needs the ...Final call");
  }
  KG_ASSIGN_OR_RETURN(const ByteView message, ItemsAt(data, size));
  if (mechanism_.digest_size > 0 && size != mechanism_.digest_size) {
    return Failure(CKR_DATA_LEN_RANGE, absl::StrCat("a digest of ", mechanism_.prehash, " has ",
                                                    mechanism_.digest_size, " bytes, not ", size));
  }
  return message;
}

absl::Status Operation::Add(const CK_BYTE* part, CK_ULONG size) {
  KG_RETURN_IF_ERROR(CheckTakesParts());
  KG_ASSIGN_OR_RETURN(const ByteView bytes, ItemsAt(part, size));
  if (!parts_.has_value()) parts_.emplace();
  parts_->insert(parts_->end(), bytes.begin(), bytes.end());
  return absl::OkStatus();
}

absl::StatusOr<ByteView> Operation::Collected() const {
  KG_RETURN_IF_ERROR(CheckTakesParts());
  return parts_.has_value() ? ByteView(*parts_) : ByteView();
}

absl::Status Operation::CheckTakesParts() const {
  if (mechanism_.digest_size == 0) return absl::OkStatus();
  return Failure(CKR_FUNCTION_FAILED, "CKM_HASH_SLH_DSA takes its digest in a single part");
}

}  // namespace keygrove::pkcs11
