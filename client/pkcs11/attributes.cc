#include "client/pkcs11/attributes.h"

#include "base/status_macros.h"
#include "client/pkcs11/mechanisms.h"

namespace keygrove::pkcs11 {
namespace {

using Value = std::optional<Bytes>;

Bytes Numbers(absl::Span<const CK_ULONG> numbers) {
  return ToBytes(
      {reinterpret_cast<const uint8_t*>(numbers.data()), sizeof(CK_ULONG) * numbers.size()});
}
Bytes Number(CK_ULONG number) { return Numbers({number}); }
Bytes Flag(bool is_set) { return {static_cast<CK_BBOOL>(is_set)}; }

// RFC 8554, section 6.1: the count of levels, and then the top tree's two types.
enum class HssField : uint8_t { kLevels, kLmsType, kLmotsType };

CK_ULONG FieldOf(const Key& key, HssField field) {
  return ReadBigEndian(ByteView(key.value).subspan(4 * static_cast<size_t>(field), 4));
}

// "Common attributes", "Storage Objects" and "Key objects".
Value OfAnyKey(const Object& object, CK_ATTRIBUTE_TYPE type) {
  const Key& key = *object.key;
  switch (type) {
    case CKA_CLASS:
      return Number(object.object_class);
    case CKA_UNIQUE_ID:
      return ToBytes(AsBytes(object.UniqueId()));
    case CKA_TOKEN:
      return Flag(true);
    case CKA_PRIVATE:
      return Flag(object.IsPrivate());
    case CKA_LABEL:
      return ToBytes(AsBytes(LabelOf(key.path)));
    case CKA_KEY_TYPE:
      return Number(key.type);
    case CKA_ID:
      return key.fingerprint;
    case CKA_PUBLIC_KEY_INFO:
      return key.info;
    case CKA_ALLOWED_MECHANISMS:
      return Numbers(MechanismsFor(key.type));
    case CKA_KEY_GEN_MECHANISM:
      return Number(CK_UNAVAILABLE_INFORMATION);
    case CKA_MODIFIABLE:
    case CKA_COPYABLE:
    case CKA_DESTROYABLE:
    case CKA_DERIVE:
    case CKA_LOCAL:
      return Flag(false);
    case CKA_START_DATE:
    case CKA_END_DATE:
    case CKA_SUBJECT:
      return Bytes();
    case CKA_PARAMETER_SET:
      return key.type == CKK_HSS ? Value() : Number(key.parameter_set);
    case CKA_HSS_LEVELS:
      return key.type == CKK_HSS ? Number(FieldOf(key, HssField::kLevels)) : Value();
    default:
      return std::nullopt;
  }
}

Value OfPublicKey(const Key& key, CK_ATTRIBUTE_TYPE type) {
  switch (type) {
    case CKA_VALUE:
      return key.value;
    case CKA_VERIFY:
      return Flag(true);
    case CKA_ENCRYPT:
    case CKA_VERIFY_RECOVER:
    case CKA_WRAP:
    case CKA_ENCAPSULATE:
    case CKA_TRUSTED:
      return Flag(false);
    case CKA_HSS_LMS_TYPE:
      return key.type == CKK_HSS ? Number(FieldOf(key, HssField::kLmsType)) : Value();
    case CKA_HSS_LMOTS_TYPE:
      return key.type == CKK_HSS ? Number(FieldOf(key, HssField::kLmotsType)) : Value();
    default:
      return std::nullopt;
  }
}

Value OfPrivateKey(const Key& key, CK_ATTRIBUTE_TYPE type) {
  // libkeygrove tells only the top level's types, and a list must have those of every level.
  const bool is_one_tree = key.type == CKK_HSS && FieldOf(key, HssField::kLevels) == 1;
  switch (type) {
    case CKA_SIGN:
    case CKA_SENSITIVE:
      return Flag(true);
    case CKA_DECRYPT:
    case CKA_SIGN_RECOVER:
    case CKA_UNWRAP:
    case CKA_DECAPSULATE:
    case CKA_EXTRACTABLE:
    case CKA_WRAP_WITH_TRUSTED:
    case CKA_ALWAYS_AUTHENTICATE:
    // These two would promise that the key has never been outside a token, but it is a file.
    case CKA_ALWAYS_SENSITIVE:
    case CKA_NEVER_EXTRACTABLE:
      return Flag(false);
    case CKA_HSS_LMS_TYPES:
      return is_one_tree ? Number(FieldOf(key, HssField::kLmsType)) : Value();
    case CKA_HSS_LMOTS_TYPES:
      return is_one_tree ? Number(FieldOf(key, HssField::kLmotsType)) : Value();
    default:
      return std::nullopt;
  }
}

Value UnchangingAttribute(const Object& object, CK_ATTRIBUTE_TYPE type) {
  if (Value value = OfAnyKey(object, type)) return value;
  return object.object_class == CKO_PUBLIC_KEY ? OfPublicKey(*object.key, type)
                                               : OfPrivateKey(*object.key, type);
}

// The standard has no such attribute for XMSS and XMSS^MT, so they answer to that of HSS.
bool IsCount(const Object& object, CK_ATTRIBUTE_TYPE type) {
  return type == CKA_HSS_KEYS_REMAINING && object.object_class == CKO_PRIVATE_KEY &&
         object.key->type != CKK_SLH_DSA;
}

}  // namespace

std::string Object::UniqueId() const {
  const Bytes parts =
      Join({Number(object_class), key->fingerprint, AsBytes(key->path.filename().native())});
  return ToHex(ByteView(FingerprintOf(parts)).first(16));
}

absl::StatusOr<Value> Object::Attribute(CK_ATTRIBUTE_TYPE type, const Pin& pin) const {
  if (!IsCount(*this, type)) return UnchangingAttribute(*this, type);
  uint64_t count = 0;
  KG_RETURN_IF_ERROR(key->WithSigner(pin, [&](keygrove_signer* signer) {
    return FromLibrary(keygrove_signer_remaining(signer, &count));
  }));
  return Number(std::min<uint64_t>(count, UINT32_MAX));  // "HSS private key objects" caps it.
}

std::optional<size_t> Object::AttributeSize(CK_ATTRIBUTE_TYPE type) const {
  if (IsCount(*this, type)) return sizeof(CK_ULONG);
  const Value value = UnchangingAttribute(*this, type);
  return value.has_value() ? std::optional(value->size()) : std::nullopt;
}

}  // namespace keygrove::pkcs11
