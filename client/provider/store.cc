// OpenSSL's provider-storemgmt(7): gives the one key that a keygrove: URI names.
#include <openssl/core_names.h>
#include <openssl/params.h>
#include <openssl/store.h>

#include "client/provider/key.h"
#include "client/provider/key_uri.h"
#include "client/provider/operations.h"

namespace keygrove::provider {
namespace {

struct Store {
  static Store& Of(void* store) { return *static_cast<Store*>(store); }

  const Host* host;
  KeyUri uri;
  int expected = 0;  // OSSL_STORE_INFO_PKEY or one of its kin, or zero for any.
  bool is_at_end = false;
};

void* OpenStore(void* provider, const char* uri) {
  const Host& host = Host::Of(provider);
  return host.Guard([&]() -> void* {
    if (std::optional<KeyUri> parsed = KeyUri::Parse(uri)) {
      return new Store{&host, *std::move(parsed)};
    }
    host.Fail(KEYGROVE_BAD_INPUT,
              "write keygrove:PATH or keygrove:PATH?state-dir=FOLDER, with %25, %26 and %3F for "
              "the characters %, & and ? in a name; the other options, joined by &, are form=hss, "
              "form=bare, message=any, prehash=HASH and verify=sample");
    return nullptr;
  });
}

int CloseStore(void* store) {
  delete static_cast<Store*>(store);
  return 1;
}

int StoreIsAtEnd(void* store) { return static_cast<int>(Store::Of(store).is_at_end); }

int SetStoreParams(void* store, const OSSL_PARAM params[]) {
  const OSSL_PARAM* expected = OSSL_PARAM_locate_const(params, OSSL_STORE_PARAM_EXPECT);
  return expected == nullptr ? 1 : OSSL_PARAM_get_int(expected, &Store::Of(store).expected);
}

const OSSL_PARAM* SettableStoreParams(void* /*provider*/) {
  static const OSSL_PARAM kParams[] = {OSSL_PARAM_int(OSSL_STORE_PARAM_EXPECT, nullptr),
                                       OSSL_PARAM_END};
  return kParams;
}

bool OpenSigner(const Store& store, OSSL_PASSPHRASE_CALLBACK* ask, void* ask_argument, Key& key) {
  const char* path = store.uri.path.c_str();
  keygrove_open_options options = {};
  options.size = sizeof(options);
  if (store.uri.state_dir.has_value()) options.state_dir = store.uri.state_dir->c_str();
  if (store.uri.form.has_value()) options.form = store.uri.form->c_str();
  options.any_message = store.uri.message.has_value() ? 1 : 0;
  options.computes_once = store.uri.verify == "sample" ? 1 : 0;
  return key.OpenSigner(path, options, ask, ask_argument, [&](const auto* given, auto** signer) {
    return keygrove_signer_open(path, given, signer);
  });
}

// The library refuses a pre-hash that does not suit the key before it looks at a signature.
bool AllowsPrehash(const Key& key, const std::string& prehash) {
  keygrove_message_options options = {};
  options.size = sizeof(options);
  options.prehash = prehash.c_str();
  const keygrove_status status =
      keygrove_verify(key.public_key.get(), nullptr, 0, &options, nullptr, 0);
  return status == KEYGROVE_INVALID_SIGNATURE || key.host->Check(status);
}

// Puts the key under its set's identifier for HashSLH-DSA.
bool UsePrehash(Key& key, std::span<const uint8_t> der, const std::string& prehash) {
  if (!AllowsPrehash(key, prehash)) return false;
  const std::string start =
      std::string(keygrove_public_key_params(key.public_key.get())) + "-WITH-";
  for (const Algorithm& algorithm : kAlgorithms) {
    if (std::string_view(algorithm.kind).starts_with(start)) key.algorithm = &algorithm;
  }
  return key.host->Check(key.SetPublicKey(der)) && AllowsPrehash(key, prehash);
}

// By way of DER, whose identifier tells the algorithm.
bool ReadPublicKey(const Store& store, Key& key) {
  keygrove_public_key* found = nullptr;
  if (!store.host->Check(key.signer != nullptr
                             ? keygrove_signer_public_key(key.signer.get(), &found)
                             : keygrove_public_key_read(store.uri.path.c_str(), nullptr, &found))) {
    return false;
  }
  key.public_key.reset(found, keygrove_public_key_free);
  const std::optional<Octets> der = key.Export("der");
  if (!der.has_value()) return false;
  key.algorithm = AlgorithmOfKeyInfo(*der);
  if (key.algorithm == nullptr) {
    store.host->Fail(KEYGROVE_BAD_INPUT, "the provider does not offer this key's scheme");
    return false;
  }
  if (store.uri.prehash.has_value()) return UsePrehash(key, *der, *store.uri.prehash);
  return store.host->Check(key.SetPublicKey(*der));
}

int LoadFromStore(void* context, OSSL_CALLBACK* callback, void* argument,
                  OSSL_PASSPHRASE_CALLBACK* ask, void* ask_argument) {
  Store& store = Store::Of(context);
  // Also after a failure, since OpenSSL's commands try again until the end.
  store.is_at_end = true;
  const bool wants_private = store.expected == 0 || store.expected == OSSL_STORE_INFO_PKEY;
  if (!wants_private && store.expected != OSSL_STORE_INFO_PUBKEY) {
    return store.host->Fail(KEYGROVE_BAD_INPUT, "a keygrove: URI names only a key");
  }
  return store.host->Guard([&] {
    Key key = {store.host};
    if (wants_private && !OpenSigner(store, ask, ask_argument, key)) return 0;
    if (!ReadPublicKey(store, key)) return 0;
    // A host that insists on our key types does not find them all in our first answer.
    const bool may_lack_its_type = key.algorithm->is_in_openssl && !key.host->WasAskedForKeys();
    return static_cast<int>(key.Announce(callback, argument) != 0 ||
                            (may_lack_its_type && key.Announce(callback, argument) != 0));
  });
}

}  // namespace

Functions StoreFunctions() {
  return {
      Entry<OSSL_FUNC_store_open_fn>(OSSL_FUNC_STORE_OPEN, OpenStore),
      Entry<OSSL_FUNC_store_close_fn>(OSSL_FUNC_STORE_CLOSE, CloseStore),
      Entry<OSSL_FUNC_store_eof_fn>(OSSL_FUNC_STORE_EOF, StoreIsAtEnd),
      Entry<OSSL_FUNC_store_load_fn>(OSSL_FUNC_STORE_LOAD, LoadFromStore),
      Entry<OSSL_FUNC_store_set_ctx_params_fn>(OSSL_FUNC_STORE_SET_CTX_PARAMS, SetStoreParams),
      Entry<OSSL_FUNC_store_settable_ctx_params_fn>(OSSL_FUNC_STORE_SETTABLE_CTX_PARAMS,
                                                    SettableStoreParams),
  };
}

}  // namespace keygrove::provider
