// "Slot and token management functions". There is one slot, whose token is the folder.
#include "base/status_macros.h"
#include "client/pkcs11/token.h"

namespace keygrove::pkcs11 {

KG_CRYPTOKI C_GetSlotList(CK_BBOOL only_with_token, CK_SLOT_ID* slots, CK_ULONG* count) {
  return WithModule([&](Token& token) {
    const bool is_listed = only_with_token == CK_FALSE || token.folder().has_value();
    return GiveList<CK_SLOT_ID>({&kSlot, is_listed ? 1U : 0U}, slots, count);
  });
}

KG_CRYPTOKI C_GetSlotInfo(CK_SLOT_ID slot, CK_SLOT_INFO* info) {
  return WithModule([&](Token& token) {
    if (slot != kSlot) return Failure(CKR_SLOT_ID_INVALID);
    KG_RETURN_IF_ERROR(Required(info));
    *info = {};
    SetText(info->slotDescription, "The keys in the folder KEYGROVE_TOKEN_DIR");
    SetText(info->manufacturerID, "Keygrove");
    // Only a slot whose device can be removed may be empty.
    info->flags = token.folder().has_value() ? CKF_TOKEN_PRESENT : CKF_REMOVABLE_DEVICE;
    info->firmwareVersion = ReleaseVersion();
    return absl::OkStatus();
  });
}

KG_CRYPTOKI C_GetTokenInfo(CK_SLOT_ID slot, CK_TOKEN_INFO* info) {
  return WithToken(slot, [&](Token& token) -> absl::Status {
    KG_RETURN_IF_ERROR(Required(info));
    KG_ASSIGN_OR_RETURN(const auto listing, token.List());
    *info = {};
    SetText(info->label, "Keygrove");
    SetText(info->manufacturerID, "Keygrove");
    SetText(info->model, "folder");
    SetText(info->serialNumber, ToHex(FingerprintOf(AsBytes(token.folder()->native()))));
    SetText(info->utcTime, "");
    // CKF_WRITE_PROTECTED would forbid the read/write sessions that many applications sign in.
    info->flags = CKF_TOKEN_INITIALIZED | CKF_USER_PIN_INITIALIZED;
    if (listing->HasPassphrase()) info->flags |= CKF_LOGIN_REQUIRED;
    info->ulMaxSessionCount = info->ulMaxRwSessionCount = CK_EFFECTIVELY_INFINITE;
    info->ulSessionCount = token.CountSessions(0);
    info->ulRwSessionCount = token.CountSessions(CKF_RW_SESSION);
    info->ulMinPinLen = 1;
    info->ulMaxPinLen = kMaxPinSize;
    info->ulTotalPublicMemory = info->ulFreePublicMemory = CK_UNAVAILABLE_INFORMATION;
    info->ulTotalPrivateMemory = info->ulFreePrivateMemory = CK_UNAVAILABLE_INFORMATION;
    info->firmwareVersion = ReleaseVersion();
    return absl::OkStatus();
  });
}

KG_CRYPTOKI C_GetMechanismList(CK_SLOT_ID slot, CK_MECHANISM_TYPE* types, CK_ULONG* count) {
  return WithToken(slot, [&](Token&) {
    return GiveList<CK_MECHANISM_TYPE>(MechanismsFor(std::nullopt), types, count);
  });
}

KG_CRYPTOKI C_GetMechanismInfo(CK_SLOT_ID slot, CK_MECHANISM_TYPE type, CK_MECHANISM_INFO* info) {
  return WithToken(slot, [&](Token&) -> absl::Status {
    KG_RETURN_IF_ERROR(Required(info));
    KG_ASSIGN_OR_RETURN(*info, MechanismInfo(type));
    return absl::OkStatus();
  });
}

}  // namespace keygrove::pkcs11
