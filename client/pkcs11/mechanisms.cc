#include "client/pkcs11/mechanisms.h"

#include <cstring>

#include "base/status_macros.h"

namespace keygrove::pkcs11 {
namespace {

struct MechanismRow {
  CK_MECHANISM_TYPE type;
  CK_KEY_TYPE key_type;
  const char* prehash = nullptr;
};

constexpr MechanismRow kMechanisms[] = {
    {CKM_HSS, CKK_HSS},
    {CKM_XMSS, CKK_XMSS},
    {CKM_XMSSMT, CKK_XMSSMT},
    {CKM_SLH_DSA, CKK_SLH_DSA},
    {CKM_HASH_SLH_DSA, CKK_SLH_DSA},
    {CKM_HASH_SLH_DSA_SHA224, CKK_SLH_DSA, "SHA2-224"},
    {CKM_HASH_SLH_DSA_SHA256, CKK_SLH_DSA, "SHA2-256"},
    {CKM_HASH_SLH_DSA_SHA384, CKK_SLH_DSA, "SHA2-384"},
    {CKM_HASH_SLH_DSA_SHA512, CKK_SLH_DSA, "SHA2-512"},
    {CKM_HASH_SLH_DSA_SHA3_224, CKK_SLH_DSA, "SHA3-224"},
    {CKM_HASH_SLH_DSA_SHA3_256, CKK_SLH_DSA, "SHA3-256"},
    {CKM_HASH_SLH_DSA_SHA3_384, CKK_SLH_DSA, "SHA3-384"},
    {CKM_HASH_SLH_DSA_SHA3_512, CKK_SLH_DSA, "SHA3-512"},
    {CKM_HASH_SLH_DSA_SHAKE128, CKK_SLH_DSA, "SHAKE-128"},
    {CKM_HASH_SLH_DSA_SHAKE256, CKK_SLH_DSA, "SHAKE-256"},
};

struct DigestRow {
  CK_MECHANISM_TYPE type;
  const char* prehash;
  size_t size;
};

// For CKM_HASH_SLH_DSA. The standard's only mechanisms that name SHAKE alone are for deriving keys.
constexpr DigestRow kDigests[] = {
    {CKM_SHA224, "SHA2-224", 28},
    {CKM_SHA256, "SHA2-256", 32},
    {CKM_SHA384, "SHA2-384", 48},
    {CKM_SHA512, "SHA2-512", 64},
    {CKM_SHA512_224, "SHA2-512/224", 28},
    {CKM_SHA512_256, "SHA2-512/256", 32},
    {CKM_SHA3_224, "SHA3-224", 28},
    {CKM_SHA3_256, "SHA3-256", 32},
    {CKM_SHA3_384, "SHA3-384", 48},
    {CKM_SHA3_512, "SHA3-512", 64},
    {CKM_SHAKE_128_KEY_DERIVATION, "SHAKE-128", 32},
    {CKM_SHAKE_256_KEY_DERIVATION, "SHAKE-256", 64},
};

absl::StatusOr<MechanismRow> RowOf(CK_MECHANISM_TYPE type) {
  const auto* row = std::ranges::find(kMechanisms, type, &MechanismRow::type);
  if (row == std::end(kMechanisms)) return Failure(CKR_MECHANISM_INVALID);
  return *row;
}

absl::Status BadParameter(std::string_view reason) {
  return Failure(CKR_MECHANISM_PARAM_INVALID, reason);
}

// Both of SLH-DSA's structures start with the hedging and the context.
template <class Parameter>
absl::StatusOr<Parameter> ReadParameter(const CK_MECHANISM& given, Mechanism& mechanism) {
  if (given.pParameter == nullptr || given.ulParameterLen != sizeof(Parameter)) {
    return BadParameter("the mechanism's parameter is missing, or is not the standard's structure");
  }
  Parameter parameter;
  std::memcpy(&parameter, given.pParameter, sizeof(parameter));  // It need not be aligned.
  if (parameter.hedgeVariant > CKH_DETERMINISTIC_REQUIRED) {
    return BadParameter("hedgeVariant is none of the standard's three");
  }
  const auto context = ItemsAt(parameter.pContext, parameter.ulContextLen);
  if (!context.ok() || context->size() > 255) {
    return BadParameter("the context is null, or has over 255 bytes");
  }
  mechanism.context = ToBytes(*context);
  mechanism.is_deterministic = parameter.hedgeVariant == CKH_DETERMINISTIC_REQUIRED;
  return parameter;
}

}  // namespace

std::vector<CK_MECHANISM_TYPE> MechanismsFor(std::optional<CK_KEY_TYPE> key_type) {
  std::vector<CK_MECHANISM_TYPE> types;
  for (const MechanismRow& row : kMechanisms) {
    if (!key_type.has_value() || row.key_type == *key_type) types.push_back(row.type);
  }
  return types;
}

// SLH-DSA's sizes are those of its public keys in bytes, and the other schemes' must be zero.
absl::StatusOr<CK_MECHANISM_INFO> MechanismInfo(CK_MECHANISM_TYPE type) {
  KG_ASSIGN_OR_RETURN(const MechanismRow row, RowOf(type));
  if (row.key_type == CKK_SLH_DSA) return CK_MECHANISM_INFO{32, 64, CKF_SIGN | CKF_VERIFY};
  return CK_MECHANISM_INFO{0, 0, CKF_SIGN | CKF_VERIFY};
}

absl::StatusOr<Mechanism> Mechanism::From(const CK_MECHANISM& given) {
  KG_ASSIGN_OR_RETURN(const MechanismRow row, RowOf(given.mechanism));
  Mechanism mechanism = {.key_type = row.key_type, .context = {}, .prehash = row.prehash};
  if (row.type == CKM_HASH_SLH_DSA) {
    KG_ASSIGN_OR_RETURN(const auto parameter,
                        ReadParameter<CK_HASH_SIGN_ADDITIONAL_CONTEXT>(given, mechanism));
    const auto* digest = std::ranges::find(kDigests, parameter.hash, &DigestRow::type);
    if (digest == std::end(kDigests)) return BadParameter("FIPS 205 has no such pre-hash");
    mechanism.prehash = digest->prehash;
    mechanism.digest_size = digest->size;
  } else if (given.ulParameterLen > 0) {
    if (row.key_type != CKK_SLH_DSA) return BadParameter("the mechanism has no parameter");
    KG_RETURN_IF_ERROR(ReadParameter<CK_SIGN_ADDITIONAL_CONTEXT>(given, mechanism).status());
  }
  return mechanism;
}

keygrove_message_options Mechanism::Options() const {
  keygrove_message_options options = {};
  options.size = sizeof(options);
  options.context = context.data();
  options.context_size = context.size();
  options.prehash = prehash;
  options.deterministic = is_deterministic ? 1 : 0;
  options.is_digest = digest_size > 0 ? 1 : 0;
  return options;
}

}  // namespace keygrove::pkcs11
