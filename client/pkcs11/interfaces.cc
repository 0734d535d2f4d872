// "General-purpose functions": starting the module, and its lists of functions.
#include <array>

#include "base/status_macros.h"
#include "client/pkcs11/token.h"

namespace keygrove::pkcs11 {
namespace {

// Each list must report its own version, or an older application would refuse the module.
template <CK_BYTE kMajor, CK_BYTE kMinor>
CK_RV GetInfoAs(CK_INFO* info) {
  return WithModule([&](Token&) {
    KG_RETURN_IF_ERROR(Required(info));
    *info = {};
    info->cryptokiVersion = {kMajor, kMinor};
    SetText(info->manufacturerID, "Keygrove");
    SetText(info->libraryDescription, "Hash-based signatures");
    info->libraryVersion = ReleaseVersion();
    return absl::OkStatus();
  });
}

// In the order of pkcs11.h. Each version's list starts with the one before it.
#define KG_FUNCTIONS_OF_2_40(get_info)                                                             \
  C_Initialize, C_Finalize, get_info, C_GetFunctionList, C_GetSlotList, C_GetSlotInfo,             \
      C_GetTokenInfo, C_GetMechanismList, C_GetMechanismInfo, C_InitToken, C_InitPIN, C_SetPIN,    \
      C_OpenSession, C_CloseSession, C_CloseAllSessions, C_GetSessionInfo, C_GetOperationState,    \
      C_SetOperationState, C_Login, C_Logout, C_CreateObject, C_CopyObject, C_DestroyObject,       \
      C_GetObjectSize, C_GetAttributeValue, C_SetAttributeValue, C_FindObjectsInit, C_FindObjects, \
      C_FindObjectsFinal, C_EncryptInit, C_Encrypt, C_EncryptUpdate, C_EncryptFinal,               \
      C_DecryptInit, C_Decrypt, C_DecryptUpdate, C_DecryptFinal, C_DigestInit, C_Digest,           \
      C_DigestUpdate, C_DigestKey, C_DigestFinal, C_SignInit, C_Sign, C_SignUpdate, C_SignFinal,   \
      C_SignRecoverInit, C_SignRecover, C_VerifyInit, C_Verify, C_VerifyUpdate, C_VerifyFinal,     \
      C_VerifyRecoverInit, C_VerifyRecover, C_DigestEncryptUpdate, C_DecryptDigestUpdate,          \
      C_SignEncryptUpdate, C_DecryptVerifyUpdate, C_GenerateKey, C_GenerateKeyPair, C_WrapKey,     \
      C_UnwrapKey, C_DeriveKey, C_SeedRandom, C_GenerateRandom, C_GetFunctionStatus,               \
      C_CancelFunction, C_WaitForSlotEvent
#define KG_FUNCTIONS_OF_3_0(get_info)                                                        \
  KG_FUNCTIONS_OF_2_40(get_info), C_GetInterfaceList, C_GetInterface, C_LoginUser,           \
      C_SessionCancel, C_MessageEncryptInit, C_EncryptMessage, C_EncryptMessageBegin,        \
      C_EncryptMessageNext, C_MessageEncryptFinal, C_MessageDecryptInit, C_DecryptMessage,   \
      C_DecryptMessageBegin, C_DecryptMessageNext, C_MessageDecryptFinal, C_MessageSignInit, \
      C_SignMessage, C_SignMessageBegin, C_SignMessageNext, C_MessageSignFinal,              \
      C_MessageVerifyInit, C_VerifyMessage, C_VerifyMessageBegin, C_VerifyMessageNext,       \
      C_MessageVerifyFinal
#define KG_FUNCTIONS_OF_3_2(get_info)                                                       \
  KG_FUNCTIONS_OF_3_0(get_info), C_EncapsulateKey, C_DecapsulateKey, C_VerifySignatureInit, \
      C_VerifySignature, C_VerifySignatureUpdate, C_VerifySignatureFinal,                   \
      C_GetSessionValidationFlags, C_AsyncComplete, C_AsyncGetID, C_AsyncJoin,              \
      C_WrapKeyAuthenticated, C_UnwrapKeyAuthenticated

// The standard's pointers to these are not const.
CK_FUNCTION_LIST list_2_40 = {{2, 40}, KG_FUNCTIONS_OF_2_40((GetInfoAs<2, 40>))};
CK_FUNCTION_LIST_3_0 list_3_0 = {{3, 0}, KG_FUNCTIONS_OF_3_0((GetInfoAs<3, 0>))};
CK_FUNCTION_LIST_3_0 list_3_1 = {{3, 1}, KG_FUNCTIONS_OF_3_0((GetInfoAs<3, 1>))};
CK_FUNCTION_LIST_3_2 list_3_2 = {{3, 2}, KG_FUNCTIONS_OF_3_2(C_GetInfo)};
char interface_name[] = "PKCS 11";
// The first is the default.
CK_INTERFACE interfaces[] = {{interface_name, &list_3_2, 0},
                             {interface_name, &list_3_1, 0},
                             {interface_name, &list_3_0, 0},
                             {interface_name, &list_2_40, 0}};

absl::Status CheckThreading(const CK_C_INITIALIZE_ARGS& given) {
  const std::array has_function = {given.CreateMutex != nullptr, given.DestroyMutex != nullptr,
                                   given.LockMutex != nullptr, given.UnlockMutex != nullptr};
  const auto functions = std::ranges::count(has_function, true);
  if (given.pReserved != nullptr || (functions != 0 && functions != std::ssize(has_function))) {
    return Failure(CKR_ARGUMENTS_BAD);
  }
  // libkeygrove has locks and threads of its own.
  if (functions > 0 && (given.flags & CKF_OS_LOCKING_OK) == 0) return Failure(CKR_CANT_LOCK);
  if ((given.flags & CKF_LIBRARY_CANT_CREATE_OS_THREADS) != 0) {
    return Failure(CKR_NEED_TO_CREATE_THREADS);
  }
  return absl::OkStatus();
}

}  // namespace

KG_CRYPTOKI C_Initialize(void* arguments) {
  return Exported([&] {
    if (arguments != nullptr) {
      KG_RETURN_IF_ERROR(CheckThreading(*static_cast<CK_C_INITIALIZE_ARGS*>(arguments)));
    }
    return Token::Initialize();
  });
}

KG_CRYPTOKI C_Finalize(void* reserved) {
  return Exported(
      [&] { return reserved == nullptr ? Token::Finalize() : Failure(CKR_ARGUMENTS_BAD); });
}

KG_CRYPTOKI C_GetInfo(CK_INFO* info) { return GetInfoAs<3, 2>(info); }

KG_CRYPTOKI C_GetFunctionList(CK_FUNCTION_LIST** list) {
  if (list == nullptr) return CKR_ARGUMENTS_BAD;
  *list = &list_2_40;
  return CKR_OK;
}

KG_CRYPTOKI C_GetInterfaceList(CK_INTERFACE* list, CK_ULONG* count) {
  return Exported([&] { return GiveList<CK_INTERFACE>(interfaces, list, count); });
}

KG_CRYPTOKI C_GetInterface(CK_UTF8CHAR* name, CK_VERSION* version, CK_INTERFACE** found,
                           CK_FLAGS flags) {
  if (found == nullptr) return CKR_ARGUMENTS_BAD;
  for (CK_INTERFACE& offered : interfaces) {
    const auto& own = *static_cast<CK_VERSION*>(offered.pFunctionList);
    if ((name == nullptr || std::string_view(reinterpret_cast<char*>(name)) == interface_name) &&
        (version == nullptr || (version->major == own.major && version->minor == own.minor)) &&
        (offered.flags & flags) == flags) {
      *found = &offered;
      return CKR_OK;
    }
  }
  return CKR_ARGUMENTS_BAD;
}

}  // namespace keygrove::pkcs11
