#include "client/provider/key.h"

#include <openssl/core_names.h>
#include <openssl/core_object.h>
#include <openssl/err.h>
#include <openssl/params.h>
#include <openssl/x509.h>

#include <array>
#include <string_view>

#include "base/crypto/openssl.h"

namespace keygrove::provider {
namespace {

const Algorithm* AlgorithmWith(const ASN1_OBJECT* identifier) {
  std::array<char, 128> dotted = {};
  OBJ_obj2txt(dotted.data(), dotted.size(), identifier, /*no_name=*/1);
  for (const Algorithm& algorithm : kAlgorithms) {
    for (const char* known : {algorithm.identifier.dotted, algorithm.older_identifier.dotted}) {
      if (known != nullptr && std::string_view(known) == dotted.data()) return &algorithm;
    }
  }
  return nullptr;
}

}  // namespace

keygrove_status Key::SetPublicKey(std::span<const uint8_t> encoded) {
  const auto decode = [&](std::span<const uint8_t> bytes, const char* kind) {
    keygrove_public_key* decoded = nullptr;
    const keygrove_status status =
        keygrove_public_key_decode(bytes.data(), bytes.size(), kind, &decoded);
    if (status == KEYGROVE_OK) public_key.reset(decoded, keygrove_public_key_free);
    return status;
  };
  const keygrove_status status = decode(encoded, algorithm->kind);
  if (status != KEYGROVE_OK ||
      std::string_view(keygrove_public_key_scheme(public_key.get())) != "lms") {
    return status;
  }
  // Read as "hss", a single tree refuses bare signatures, which OpenSSL's own LMS and others make.
  const std::optional<Octets> with_count = Export("hss");
  return with_count.has_value() ? decode(*with_count, "lms") : KEYGROVE_FAILED;
}

bool Key::OpenSigner(const char* name, keygrove_open_options options, OSSL_PASSPHRASE_CALLBACK* ask,
                     void* ask_argument, const Opener& open) {
  keygrove_signer* opened = nullptr;
  keygrove_status status = open(&options, &opened);
  if (status == KEYGROVE_NEEDS_PASSPHRASE && ask != nullptr) {
    Wiped<std::array<char, 4096>> passphrase;
    const OSSL_PARAM prompt[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_PASSPHRASE_PARAM_INFO, const_cast<char*>(name), 0),
        OSSL_PARAM_END};
    if (ask(passphrase.value.data(), passphrase.value.size(), &options.passphrase_size, prompt,
            ask_argument) != 1) {
      host->Fail(status, "the key has a passphrase, and none was given");
      return false;
    }
    options.passphrase = passphrase.value.data();
    status = open(&options, &opened);
  }
  if (!host->Check(status)) return false;
  signer.reset(opened, keygrove_signer_close);
  needs_form = options.form == nullptr && keygrove_signer_is_bare(opened) != 0;
  return true;
}

std::optional<Octets> Key::Export(const char* form) const {
  Octets bytes(4096);  // Many times the longest key in any form.
  size_t size = 0;
  if (!host->Check(
          keygrove_public_key_export(public_key.get(), form, bytes.data(), bytes.size(), &size))) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

int Key::Announce(OSSL_CALLBACK* callback, void* argument) const {
  int type = OSSL_OBJECT_PKEY;
  const OSSL_PARAM params[] = {
      OSSL_PARAM_construct_int(OSSL_OBJECT_PARAM_TYPE, &type),
      OSSL_PARAM_construct_utf8_string(OSSL_OBJECT_PARAM_DATA_TYPE,
                                       const_cast<char*>(algorithm->identifier.long_name), 0),
      OSSL_PARAM_construct_octet_string(OSSL_OBJECT_PARAM_REFERENCE, const_cast<Key*>(this),
                                        sizeof(Key)),
      OSSL_PARAM_END};
  return callback(params, argument);
}

const Algorithm* AlgorithmOfKeyInfo(std::span<const uint8_t> der) {
  const auto info = FromDer<X509_PUBKEY_free>(d2i_X509_PUBKEY, {der.data(), der.size()});
  ERR_clear_error();
  if (info == nullptr) return nullptr;
  ASN1_OBJECT* object = nullptr;
  X509_PUBKEY_get0_param(&object, nullptr, nullptr, nullptr, info.get());
  return AlgorithmWith(object);
}

const Algorithm* AlgorithmOfPrivateKeyInfo(std::span<const uint8_t> der) {
  const auto info =
      FromDer<PKCS8_PRIV_KEY_INFO_free>(d2i_PKCS8_PRIV_KEY_INFO, {der.data(), der.size()});
  ERR_clear_error();
  if (info == nullptr) return nullptr;
  const ASN1_OBJECT* object = nullptr;
  PKCS8_pkey_get0(&object, nullptr, nullptr, nullptr, info.get());
  return AlgorithmWith(object);
}

}  // namespace keygrove::provider
