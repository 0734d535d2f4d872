// OpenSSL's provider-keymgmt(7): public keys go in and out, and private keys do neither.
#include <openssl/core_names.h>
#include <openssl/params.h>

#include <new>

#include "client/provider/key.h"
#include "client/provider/operations.h"

namespace keygrove::provider {
namespace {

// An HSS public key does not tell the size of its signatures. No scheme's is above this.
constexpr int kLongestSignature = 128 << 10;

constexpr char kParamsName[] = "keygrove-params";
constexpr char kRemainingName[] = "keygrove-remaining";

const Key& KeyAt(const void* key) { return *static_cast<const Key*>(key); }
bool Selects(int selection, int part) { return (selection & part) != 0; }

void* LoadKey(const void* reference, size_t size) {
  return size == sizeof(Key) ? new (std::nothrow) Key(KeyAt(reference)) : nullptr;
}

void* DuplicateKey(const void* original, int selection) {
  Key* copy = new (std::nothrow) Key(KeyAt(original));
  if (copy == nullptr) return nullptr;
  if (!Selects(selection, OSSL_KEYMGMT_SELECT_PRIVATE_KEY)) copy->signer = nullptr;
  if (!Selects(selection, OSSL_KEYMGMT_SELECT_KEYPAIR)) copy->public_key = nullptr;
  return copy;
}

int KeyHas(const void* key, int selection) {
  return static_cast<int>(
      key != nullptr &&
      (!Selects(selection, OSSL_KEYMGMT_SELECT_PUBLIC_KEY) || KeyAt(key).public_key != nullptr) &&
      (!Selects(selection, OSSL_KEYMGMT_SELECT_PRIVATE_KEY) || KeyAt(key).signer != nullptr));
}

// libkeygrove has checked whatever it took.
int ValidateKey(const void* key, int selection, int /*depth*/) { return KeyHas(key, selection); }

int KeysMatch(const void* first, const void* second, int selection) {
  const Key& one = KeyAt(first);
  const Key& other = KeyAt(second);
  if (one.algorithm != other.algorithm) return 0;
  if (!Selects(selection, OSSL_KEYMGMT_SELECT_KEYPAIR)) return 1;
  if (one.public_key == nullptr || other.public_key == nullptr) return 0;
  return one.host->Guard([&] {
    const std::optional<Octets> raw = one.Export("raw");
    return static_cast<int>(raw.has_value() && raw == other.Export("raw"));
  });
}

const OSSL_PARAM* MovableParams(int selection) {
  static const OSSL_PARAM kParams[] = {OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_PUB_KEY, nullptr, 0),
                                       OSSL_PARAM_END};
  return Selects(selection, OSSL_KEYMGMT_SELECT_PUBLIC_KEY) ? kParams : nullptr;
}

// Leaves alone what the key does not have.
bool GetKeyParam(const Key& key, OSSL_PARAM* param) {
  const std::string_view name = param->key;
  if (key.default_digest != nullptr) {
    if (name == OSSL_PKEY_PARAM_DEFAULT_DIGEST) {
      return OSSL_PARAM_set_utf8_string(param, key.default_digest) == 1;
    }
  } else if (name == OSSL_PKEY_PARAM_MANDATORY_DIGEST) {
    // An empty name says that the algorithm takes the message itself, as Ed25519 does.
    return OSSL_PARAM_set_utf8_string(param, "") == 1;
  }
  if (key.public_key == nullptr) return true;
  if (name == OSSL_PKEY_PARAM_MAX_SIZE) {
    const size_t size = keygrove_signer_signature_size(key.signer.get());
    return OSSL_PARAM_set_size_t(param, size > 0 ? size : kLongestSignature) == 1;
  }
  if (name == OSSL_PKEY_PARAM_SECURITY_BITS) {
    return OSSL_PARAM_set_int(param, keygrove_public_key_security_bits(key.public_key.get())) == 1;
  }
  if (name == kParamsName) {
    return OSSL_PARAM_set_utf8_string(param, keygrove_public_key_params(key.public_key.get())) == 1;
  }
  if (name == kRemainingName && key.signer != nullptr) {
    uint64_t count = 0;
    return key.host->Check(keygrove_signer_remaining(key.signer.get(), &count)) &&
           OSSL_PARAM_set_uint64(param, count) == 1;
  }
  if (name != OSSL_PKEY_PARAM_BITS && name != OSSL_PKEY_PARAM_PUB_KEY) return true;
  const std::optional<Octets> raw = key.Export("raw");
  return raw.has_value() &&
         (name == OSSL_PKEY_PARAM_BITS
              ? OSSL_PARAM_set_size_t(param, 8 * raw->size())
              : OSSL_PARAM_set_octet_string(param, raw->data(), raw->size())) == 1;
}

int GetKeyParams(void* key, OSSL_PARAM params[]) {
  return KeyAt(key).host->Guard([&] {
    for (OSSL_PARAM* param = params; param != nullptr && param->key != nullptr; ++param) {
      if (!GetKeyParam(KeyAt(key), param)) return 0;
    }
    return 1;
  });
}

const OSSL_PARAM* GettableKeyParams(void* /*provider*/) {
  static const OSSL_PARAM kParams[] = {
      OSSL_PARAM_int(OSSL_PKEY_PARAM_BITS, nullptr),
      OSSL_PARAM_int(OSSL_PKEY_PARAM_SECURITY_BITS, nullptr),
      OSSL_PARAM_int(OSSL_PKEY_PARAM_MAX_SIZE, nullptr),
      OSSL_PARAM_utf8_string(OSSL_PKEY_PARAM_MANDATORY_DIGEST, nullptr, 0),
      OSSL_PARAM_utf8_string(OSSL_PKEY_PARAM_DEFAULT_DIGEST, nullptr, 0),
      OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_PUB_KEY, nullptr, 0),
      OSSL_PARAM_utf8_string(kParamsName, nullptr, 0),
      OSSL_PARAM_uint64(kRemainingName, nullptr),
      OSSL_PARAM_END};
  return kParams;
}

const char* NameOfOperation(int operation) {
  return operation == OSSL_OP_SIGNATURE ? kOwnSignatureName : nullptr;
}

// It exists to say where to turn.
void* RefuseToGenerate(void* provider, int /*selection*/, const OSSL_PARAM /*params*/[]) {
  Host::Of(provider).Fail(KEYGROVE_BAD_INPUT, "make keys with `keygrove gen`");
  return nullptr;
}

// OpenSSL takes that function only together with these, which it then never calls.
void* GenerateNothing(void* /*context*/, OSSL_CALLBACK* /*progress*/, void* /*argument*/) {
  return nullptr;
}
void CleanUpNothing(void* /*context*/) {}

}  // namespace

// Where two providers have an algorithm, OpenSSL first tries to move the key to the one it prefers,
// and stays with the key's own only if that fails. So giving just the public part when the private
// one is asked for would leave it with a key that cannot sign.
int ExportKey(void* data, int selection, OSSL_CALLBACK* callback, void* argument) {
  const Key& key = KeyAt(data);
  if (key.signer != nullptr && Selects(selection, OSSL_KEYMGMT_SELECT_PRIVATE_KEY)) {
    return key.host->Fail(KEYGROVE_UNSAFE_STATE, "a private key cannot be exported");
  }
  if (!Selects(selection, OSSL_KEYMGMT_SELECT_PUBLIC_KEY)) return 0;
  return key.host->Guard([&] {
    std::optional<Octets> raw = key.Export("raw");
    if (!raw.has_value()) return 0;
    const OSSL_PARAM params[] = {
        OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, raw->data(), raw->size()),
        OSSL_PARAM_END};
    return callback(params, argument);
  });
}

// It refuses a private key for the reason that ExportKey gives.
int ImportKey(void* key, int selection, const OSSL_PARAM params[]) {
  Key& target = *static_cast<Key*>(key);
  if (Selects(selection, OSSL_KEYMGMT_SELECT_PRIVATE_KEY) &&
      OSSL_PARAM_locate_const(params, OSSL_PKEY_PARAM_PRIV_KEY) != nullptr) {
    return target.host->Fail(KEYGROVE_BAD_INPUT, "a private key comes only from a file");
  }
  const OSSL_PARAM* raw = OSSL_PARAM_locate_const(params, OSSL_PKEY_PARAM_PUB_KEY);
  const void* data = nullptr;
  size_t size = 0;
  if (!Selects(selection, OSSL_KEYMGMT_SELECT_PUBLIC_KEY) || target.public_key != nullptr ||
      OSSL_PARAM_get_octet_string_ptr(raw, &data, &size) != 1) {
    return 0;
  }
  return target.host->Guard([&] {
    const keygrove_status status = target.SetPublicKey({static_cast<const uint8_t*>(data), size});
    return static_cast<int>(target.host->Check(status));
  });
}

Functions KeyManagementFunctions(KeyMaker new_key) {
  return {
      Entry<OSSL_FUNC_keymgmt_new_fn>(OSSL_FUNC_KEYMGMT_NEW, new_key),
      Entry<OSSL_FUNC_keymgmt_free_fn>(OSSL_FUNC_KEYMGMT_FREE, FreeKey),
      Entry<OSSL_FUNC_keymgmt_load_fn>(OSSL_FUNC_KEYMGMT_LOAD, LoadKey),
      Entry<OSSL_FUNC_keymgmt_dup_fn>(OSSL_FUNC_KEYMGMT_DUP, DuplicateKey),
      Entry<OSSL_FUNC_keymgmt_has_fn>(OSSL_FUNC_KEYMGMT_HAS, KeyHas),
      Entry<OSSL_FUNC_keymgmt_validate_fn>(OSSL_FUNC_KEYMGMT_VALIDATE, ValidateKey),
      Entry<OSSL_FUNC_keymgmt_match_fn>(OSSL_FUNC_KEYMGMT_MATCH, KeysMatch),
      Entry<OSSL_FUNC_keymgmt_import_fn>(OSSL_FUNC_KEYMGMT_IMPORT, ImportKey),
      Entry<OSSL_FUNC_keymgmt_import_types_fn>(OSSL_FUNC_KEYMGMT_IMPORT_TYPES, MovableParams),
      Entry<OSSL_FUNC_keymgmt_export_fn>(OSSL_FUNC_KEYMGMT_EXPORT, ExportKey),
      Entry<OSSL_FUNC_keymgmt_export_types_fn>(OSSL_FUNC_KEYMGMT_EXPORT_TYPES, MovableParams),
      Entry<OSSL_FUNC_keymgmt_get_params_fn>(OSSL_FUNC_KEYMGMT_GET_PARAMS, GetKeyParams),
      Entry<OSSL_FUNC_keymgmt_gettable_params_fn>(OSSL_FUNC_KEYMGMT_GETTABLE_PARAMS,
                                                  GettableKeyParams),
      Entry<OSSL_FUNC_keymgmt_query_operation_name_fn>(OSSL_FUNC_KEYMGMT_QUERY_OPERATION_NAME,
                                                       NameOfOperation),
      Entry<OSSL_FUNC_keymgmt_gen_init_fn>(OSSL_FUNC_KEYMGMT_GEN_INIT, RefuseToGenerate),
      Entry<OSSL_FUNC_keymgmt_gen_fn>(OSSL_FUNC_KEYMGMT_GEN, GenerateNothing),
      Entry<OSSL_FUNC_keymgmt_gen_cleanup_fn>(OSSL_FUNC_KEYMGMT_GEN_CLEANUP, CleanUpNothing),
  };
}

}  // namespace keygrove::provider
