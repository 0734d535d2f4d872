// OpenSSL's provider-decoder(7), for a SubjectPublicKeyInfo or SLH-DSA's PKCS#8 in DER. The default
// provider undoes PEM and encryption.
#include <openssl/asn1.h>
#include <openssl/err.h>

#include <array>

#include "base/secret.h"
#include "client/provider/key.h"
#include "client/provider/operations.h"

namespace keygrove::provider {
namespace {

// Above the size of any of our keys' infos.
using KeyInfoBuffer = std::array<uint8_t, 1024>;

// Reads one DER object and nothing behind it. Empty if it cannot be one of ours.
std::span<const uint8_t> ReadDerObject(const Host& host, OSSL_CORE_BIO* in, KeyInfoBuffer& buffer) {
  constexpr size_t kLongestHeader = 4;
  if (!host.Read(in, std::span(buffer).first(kLongestHeader))) return {};
  const uint8_t* content = buffer.data();
  long length = 0;  // NOLINT(google-runtime-int)
  int tag = 0;
  int tag_class = 0;
  const int form = ASN1_get_object(&content, &length, &tag, &tag_class, buffer.size());
  ERR_clear_error();
  const size_t size = content - buffer.data() + length;
  if (form != V_ASN1_CONSTRUCTED || size <= kLongestHeader || size > buffer.size()) return {};
  const std::span<uint8_t> object = std::span(buffer).first(size);
  return host.Read(in, object.subspan(kLongestHeader)) ? object : std::span<uint8_t>();
}

template <Structure kStructure>
int DecodesSelection(void* /*provider*/, int selection) {
  const int parts = selection & OSSL_KEYMGMT_SELECT_KEYPAIR;
  return static_cast<int>(selection == 0 || (kStructure == Structure::kPublicKeyInfo
                                                 ? parts == OSSL_KEYMGMT_SELECT_PUBLIC_KEY
                                                 : (parts & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) != 0));
}

keygrove_status SetPrivateKey(Key& key, std::span<const uint8_t> der) {
  keygrove_signer* signer = nullptr;
  const keygrove_status status = keygrove_signer_decode(der.data(), der.size(), nullptr, &signer);
  if (status != KEYGROVE_OK) return status;
  key.signer.reset(signer, keygrove_signer_close);
  return key.SetPublicKey(der);
}

// OpenSSL offers each input to every decoder. Success without a call of `callback` passes it on.
template <Structure kStructure>
int Decode(void* context, OSSL_CORE_BIO* in, int /*selection*/, OSSL_CALLBACK* callback,
           void* argument, OSSL_PASSPHRASE_CALLBACK* /*ask*/, void* /*ask_argument*/) {
  constexpr bool kIsPublic = kStructure == Structure::kPublicKeyInfo;
  Key key = *static_cast<Key*>(context);
  return key.host->Guard([&] {
    Wiped<KeyInfoBuffer> buffer;  // The input might be someone's private key.
    const std::span<const uint8_t> der = ReadDerObject(*key.host, in, buffer.value);
    if ((kIsPublic ? AlgorithmOfKeyInfo(der) : AlgorithmOfPrivateKeyInfo(der)) != key.algorithm ||
        (key.algorithm->is_in_openssl && key.host->HasOwnSlhDsa())) {
      return 1;
    }
    const keygrove_status status = kIsPublic ? key.SetPublicKey(der) : SetPrivateKey(key, der);
    return key.host->Check(status) ? key.Announce(callback, argument) : 0;
  });
}

template <Structure kStructure>
Functions FunctionsToDecode(KeyMaker new_key) {
  return {
      Entry<OSSL_FUNC_decoder_newctx_fn>(OSSL_FUNC_DECODER_NEWCTX, new_key),
      Entry<OSSL_FUNC_decoder_freectx_fn>(OSSL_FUNC_DECODER_FREECTX, FreeKey),
      Entry<OSSL_FUNC_decoder_does_selection_fn>(OSSL_FUNC_DECODER_DOES_SELECTION,
                                                 DecodesSelection<kStructure>),
      Entry<OSSL_FUNC_decoder_decode_fn>(OSSL_FUNC_DECODER_DECODE, Decode<kStructure>),
      Entry<OSSL_FUNC_decoder_export_object_fn>(OSSL_FUNC_DECODER_EXPORT_OBJECT, ExportDecoded),
  };
}

}  // namespace

int ExportDecoded(void* /*context*/, const void* reference, size_t size, OSSL_CALLBACK* callback,
                  void* argument) {
  if (size != sizeof(Key)) return 0;
  return ExportKey(const_cast<void*>(reference), OSSL_KEYMGMT_SELECT_KEYPAIR, callback, argument);
}

Functions DecoderFunctions(KeyMaker new_key, Structure structure) {
  return structure == Structure::kPublicKeyInfo
             ? FunctionsToDecode<Structure::kPublicKeyInfo>(new_key)
             : FunctionsToDecode<Structure::kPrivateKeyInfo>(new_key);
}

}  // namespace keygrove::provider
