// OpenSSL's provider-signature(7).
//
// A context only collects the message. An index is chosen, spent and used within one call of
// keygrove_sign, so no copy of a context can hold one. There is no function for signing a digest:
// the standards sign the message itself, and HashSLH-DSA takes a digest only where kIsDigestName
// says so.
#include <openssl/core_names.h>
#include <openssl/params.h>

#include <new>
#include <string>

#include "absl/strings/match.h"
#include "base/crypto/openssl.h"
#include "client/provider/digest_rules.h"
#include "client/provider/key.h"
#include "client/provider/operations.h"

namespace keygrove::provider {
namespace {

constexpr char kIsDigestName[] = "keygrove-is-digest";

struct SignatureContext {
  explicit SignatureContext(const Host& its_host) : host(&its_host) {}

  static SignatureContext& Of(void* context) { return *static_cast<SignatureContext*>(context); }

  keygrove_message_options Options() const {
    keygrove_message_options options = {};
    options.size = sizeof(options);
    options.context = context_string.data();
    options.context_size = context_string.size();
    options.deterministic = deterministic == 0 ? 0 : 1;
    options.prehash = key.algorithm->prehash;
    options.is_digest = is_digest == 0 ? 0 : 1;
    return options;
  }

  const Host* host;
  Key key;
  Octets message;
  Octets context_string;
  int deterministic = 0;
  int is_digest = 0;
  std::string digest;  // The one that the host has named, if any.
  Octets signature;    // What EVP_PKEY_verify_message_final is to verify.
};

void* NewContext(void* provider, const char* /*properties*/) {
  return new (std::nothrow) SignatureContext(Host::Of(provider));
}

void FreeContext(void* context) { delete static_cast<SignatureContext*>(context); }

void* DuplicateContext(void* context) {
  const SignatureContext& original = SignatureContext::Of(context);
  return original.host->Guard([&]() -> void* { return new SignatureContext(original); });
}

// These two are true also if `params` lacks it.
bool TakeNumber(const OSSL_PARAM params[], const char* name, int& number) {
  const OSSL_PARAM* param = OSSL_PARAM_locate_const(params, name);
  return param == nullptr || OSSL_PARAM_get_int(param, &number) == 1;
}

bool TakeOctets(const OSSL_PARAM params[], const char* name, Octets& octets) {
  const OSSL_PARAM* param = OSSL_PARAM_locate_const(params, name);
  if (param == nullptr) return true;
  const void* data = nullptr;
  size_t size = 0;
  if (OSSL_PARAM_get_octet_string_ptr(param, &data, &size) != 1) return false;
  octets.assign(static_cast<const uint8_t*>(data), static_cast<const uint8_t*>(data) + size);
  return true;
}

int SetContextParams(void* context, const OSSL_PARAM params[]) {
  SignatureContext& self = SignatureContext::Of(context);
  // OpenSSL's own SLH-DSA has these. Ignoring them would sign something else than was asked for.
  int encoding = 1;
  if (!TakeNumber(params, OSSL_SIGNATURE_PARAM_MESSAGE_ENCODING, encoding) || encoding != 1 ||
      OSSL_PARAM_locate_const(params, OSSL_SIGNATURE_PARAM_TEST_ENTROPY) != nullptr) {
    return self.host->Fail(KEYGROVE_BAD_INPUT,
                           "this key takes neither message-encoding:0 nor test-entropy");
  }
  return self.host->Guard([&] {
    return static_cast<int>(
        TakeNumber(params, OSSL_SIGNATURE_PARAM_DETERMINISTIC, self.deterministic) &&
        TakeNumber(params, kIsDigestName, self.is_digest) &&
        TakeOctets(params, OSSL_SIGNATURE_PARAM_CONTEXT_STRING, self.context_string) &&
        TakeOctets(params, OSSL_SIGNATURE_PARAM_SIGNATURE, self.signature));
  });
}

const OSSL_PARAM* SettableContextParams(void* /*context*/, void* /*provider*/) {
  static const OSSL_PARAM kParams[] = {
      OSSL_PARAM_octet_string(OSSL_SIGNATURE_PARAM_CONTEXT_STRING, nullptr, 0),
      OSSL_PARAM_int(OSSL_SIGNATURE_PARAM_DETERMINISTIC, nullptr),
      OSSL_PARAM_int(OSSL_SIGNATURE_PARAM_MESSAGE_ENCODING, nullptr),
      OSSL_PARAM_int(kIsDigestName, nullptr),
      OSSL_PARAM_octet_string(OSSL_SIGNATURE_PARAM_SIGNATURE, nullptr, 0),
      OSSL_PARAM_END};
  return kParams;
}

// The AlgorithmIdentifier for certificates, requests and lists.
int GetContextParams(void* context, OSSL_PARAM params[]) {
  const SignatureContext& self = SignatureContext::Of(context);
  OSSL_PARAM* param = OSSL_PARAM_locate(params, OSSL_SIGNATURE_PARAM_ALGORITHM_ID);
  if (param == nullptr) return 1;
  if (self.key.algorithm == nullptr) return 0;
  return self.host->Guard([&] {
    const Owned<X509_ALGOR, X509_ALGOR_free> identifier(X509_ALGOR_new());
    if (identifier == nullptr) return 0;
    ASN1_OBJECT* object = OBJ_txt2obj(self.key.algorithm->identifier.dotted, /*no_name=*/1);
    if (object == nullptr) return 0;
    X509_ALGOR_set0(identifier.get(), object, V_ASN1_UNDEF, nullptr);
    const Bytes der = ToDer(i2d_X509_ALGOR, identifier.get());
    return der.empty() ? 0 : OSSL_PARAM_set_octet_string(param, der.data(), der.size());
  });
}

const OSSL_PARAM* GettableContextParams(void* /*context*/, void* /*provider*/) {
  static const OSSL_PARAM kParams[] = {
      OSSL_PARAM_octet_string(OSSL_SIGNATURE_PARAM_ALGORITHM_ID, nullptr, 0), OSSL_PARAM_END};
  return kParams;
}

// Without a key, the context starts again with the one that it has.
int StartVerifying(void* context, void* key, const OSSL_PARAM params[]) {
  SignatureContext& self = SignatureContext::Of(context);
  if (key != nullptr) self.key = *static_cast<Key*>(key);
  self.message.clear();
  self.signature.clear();
  self.digest.clear();
  if (self.key.public_key == nullptr)
    return self.host->Fail(KEYGROVE_BAD_INPUT, "the key is empty");
  return SetContextParams(context, params);
}

int StartSigning(void* context, void* key, const OSSL_PARAM params[]) {
  if (StartVerifying(context, key, params) == 0) return 0;
  const SignatureContext& self = SignatureContext::Of(context);
  if (self.key.needs_form) {
    return self.host->Fail(KEYGROVE_BAD_INPUT,
                           "the key's profile takes bare signatures, but X.509 and CMS need HSS's "
                           "count; add ?form=bare or ?form=hss to its URI");
  }
  if (self.key.signer != nullptr) return 1;
  return self.host->Fail(KEYGROVE_BAD_INPUT, "a public key cannot sign");
}

// Only the message shows whether the digest is CMS's, so it is judged when that is complete.
int KeepDigest(void* context, const char* digest) {
  SignatureContext& self = SignatureContext::Of(context);
  return self.host->Guard([&] {
    if (digest != nullptr) self.digest = digest;
    return 1;
  });
}

int StartDigestVerifying(void* context, const char* digest, void* key, const OSSL_PARAM params[]) {
  return StartVerifying(context, key, params) == 0 ? 0 : KeepDigest(context, digest);
}

// In 3.0, CMS has the key sign, and only then fails for want of a signatureAlgorithm. Naming a
// digest is all that tells it apart, so that is refused, and no index is lost.
int StartDigestSigning(void* context, const char* digest, void* key, const OSSL_PARAM params[]) {
  const Host& host = *SignatureContext::Of(context).host;
  if (digest != nullptr && *digest != '\0' && !host.IsAtLeast(3, 1)) {
    return host.Fail(KEYGROVE_BAD_INPUT,
                     "this key takes no digest, and signing CMS with it needs OpenSSL 3.1");
  }
  // Its digest of the content would be half as long as RFC 8702 says, and no one else could verify.
  if (digest != nullptr && absl::StartsWithIgnoreCase(digest, "SHAKE") && !host.IsAtLeast(3, 5)) {
    return host.Fail(KEYGROVE_BAD_INPUT, "signing CMS with SHAKE as its digest needs OpenSSL 3.5");
  }
  return StartSigning(context, key, params) == 0 ? 0 : KeepDigest(context, digest);
}

// `fault_in` is one of the functions of digest_rules.h.
bool DigestFits(const SignatureContext& self, std::span<const uint8_t> message,
                decltype(&DigestFaultInSigning) fault_in) {
  return self.host->Guard([&] {
    const std::string fault = fault_in(self.key, self.digest, message);
    if (!fault.empty()) self.host->Fail(KEYGROVE_BAD_INPUT, fault.c_str());
    return fault.empty();
  });
}

int AddToMessage(void* context, const uint8_t* data, size_t size) {
  SignatureContext& self = SignatureContext::Of(context);
  return self.host->Guard([&] {
    self.message.insert(self.message.end(), data, data + size);
    return 1;
  });
}

// Without a buffer, this is a query for the size.
int SignMessage(void* context, uint8_t* signature, size_t* size, size_t capacity,
                const uint8_t* message, size_t message_size) {
  const SignatureContext& self = SignatureContext::Of(context);
  keygrove_signer* signer = self.key.signer.get();
  if (signature == nullptr) {
    *size = keygrove_signer_signature_size(signer);
    return static_cast<int>(*size > 0);
  }
  if (!DigestFits(self, {message, message_size}, &DigestFaultInSigning)) return 0;
  const keygrove_message_options options = self.Options();
  return static_cast<int>(self.host->Check(
      keygrove_sign(signer, message, message_size, &options, signature, capacity, size)));
}

int SignCollected(void* context, uint8_t* signature, size_t* size, size_t capacity) {
  const Octets& message = SignatureContext::Of(context).message;
  return SignMessage(context, signature, size, capacity, message.data(), message.size());
}

int VerifyMessage(void* context, const uint8_t* signature, size_t size, const uint8_t* message,
                  size_t message_size) {
  const SignatureContext& self = SignatureContext::Of(context);
  if (!DigestFits(self, {message, message_size}, &DigestFaultInVerifying)) return 0;
  const keygrove_message_options options = self.Options();
  return static_cast<int>(self.host->Check(keygrove_verify(
      self.key.public_key.get(), message, message_size, &options, signature, size)));
}

int VerifyCollected(void* context, const uint8_t* signature, size_t size) {
  const Octets& message = SignatureContext::Of(context).message;
  return VerifyMessage(context, signature, size, message.data(), message.size());
}

int VerifyCollectedWithSetSignature(void* context) {
  const Octets& signature = SignatureContext::Of(context).signature;
  return VerifyCollected(context, signature.data(), signature.size());
}

}  // namespace

Functions SignatureFunctions(bool with_message_functions) {
  Functions functions = {
      Entry<OSSL_FUNC_signature_newctx_fn>(OSSL_FUNC_SIGNATURE_NEWCTX, NewContext),
      Entry<OSSL_FUNC_signature_freectx_fn>(OSSL_FUNC_SIGNATURE_FREECTX, FreeContext),
      Entry<OSSL_FUNC_signature_dupctx_fn>(OSSL_FUNC_SIGNATURE_DUPCTX, DuplicateContext),
      Entry<OSSL_FUNC_signature_set_ctx_params_fn>(OSSL_FUNC_SIGNATURE_SET_CTX_PARAMS,
                                                   SetContextParams),
      Entry<OSSL_FUNC_signature_settable_ctx_params_fn>(OSSL_FUNC_SIGNATURE_SETTABLE_CTX_PARAMS,
                                                        SettableContextParams),
      Entry<OSSL_FUNC_signature_get_ctx_params_fn>(OSSL_FUNC_SIGNATURE_GET_CTX_PARAMS,
                                                   GetContextParams),
      Entry<OSSL_FUNC_signature_gettable_ctx_params_fn>(OSSL_FUNC_SIGNATURE_GETTABLE_CTX_PARAMS,
                                                        GettableContextParams),
      Entry<OSSL_FUNC_signature_digest_sign_init_fn>(OSSL_FUNC_SIGNATURE_DIGEST_SIGN_INIT,
                                                     StartDigestSigning),
      Entry<OSSL_FUNC_signature_digest_sign_update_fn>(OSSL_FUNC_SIGNATURE_DIGEST_SIGN_UPDATE,
                                                       AddToMessage),
      Entry<OSSL_FUNC_signature_digest_sign_final_fn>(OSSL_FUNC_SIGNATURE_DIGEST_SIGN_FINAL,
                                                      SignCollected),
      Entry<OSSL_FUNC_signature_digest_sign_fn>(OSSL_FUNC_SIGNATURE_DIGEST_SIGN, SignMessage),
      Entry<OSSL_FUNC_signature_digest_verify_init_fn>(OSSL_FUNC_SIGNATURE_DIGEST_VERIFY_INIT,
                                                       StartDigestVerifying),
      Entry<OSSL_FUNC_signature_digest_verify_update_fn>(OSSL_FUNC_SIGNATURE_DIGEST_VERIFY_UPDATE,
                                                         AddToMessage),
      Entry<OSSL_FUNC_signature_digest_verify_final_fn>(OSSL_FUNC_SIGNATURE_DIGEST_VERIFY_FINAL,
                                                        VerifyCollected),
      Entry<OSSL_FUNC_signature_digest_verify_fn>(OSSL_FUNC_SIGNATURE_DIGEST_VERIFY, VerifyMessage),
  };
  if (!with_message_functions) return functions;
  const Functions for_messages = {
      Entry<OSSL_FUNC_signature_sign_message_init_fn>(OSSL_FUNC_SIGNATURE_SIGN_MESSAGE_INIT,
                                                      StartSigning),
      Entry<OSSL_FUNC_signature_sign_message_update_fn>(OSSL_FUNC_SIGNATURE_SIGN_MESSAGE_UPDATE,
                                                        AddToMessage),
      Entry<OSSL_FUNC_signature_sign_message_final_fn>(OSSL_FUNC_SIGNATURE_SIGN_MESSAGE_FINAL,
                                                       SignCollected),
      Entry<OSSL_FUNC_signature_sign_fn>(OSSL_FUNC_SIGNATURE_SIGN, SignMessage),
      Entry<OSSL_FUNC_signature_verify_message_init_fn>(OSSL_FUNC_SIGNATURE_VERIFY_MESSAGE_INIT,
                                                        StartVerifying),
      Entry<OSSL_FUNC_signature_verify_message_update_fn>(OSSL_FUNC_SIGNATURE_VERIFY_MESSAGE_UPDATE,
                                                          AddToMessage),
      Entry<OSSL_FUNC_signature_verify_message_final_fn>(OSSL_FUNC_SIGNATURE_VERIFY_MESSAGE_FINAL,
                                                         VerifyCollectedWithSetSignature),
      Entry<OSSL_FUNC_signature_verify_fn>(OSSL_FUNC_SIGNATURE_VERIFY, VerifyMessage),
  };
  functions.insert(functions.begin(), for_messages.begin(), for_messages.end());
  return functions;
}

}  // namespace keygrove::provider
