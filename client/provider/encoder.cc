// OpenSSL's provider-encoder(7): a public key as a SubjectPublicKeyInfo, and any key as text.
#include <new>
#include <string>

#include "absl/strings/str_format.h"
#include "client/provider/key.h"
#include "client/provider/operations.h"

namespace keygrove::provider {
namespace {

// In the manner of OpenSSL's own keys, and with nothing secret.
std::optional<Octets> Describe(const Key& key, int selection) {
  const std::optional<Octets> raw = key.Export("raw");
  if (!raw.has_value()) return std::nullopt;
  const bool is_private =
      key.signer != nullptr && (selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) != 0;
  std::string text =
      absl::StrFormat("%s %s-Key:\n", keygrove_public_key_params(key.public_key.get()),
                      is_private ? "Private" : "Public");
  if (is_private) {
    uint64_t remaining = 0;
    if (!key.host->Check(keygrove_signer_remaining(key.signer.get(), &remaining))) {
      return std::nullopt;
    }
    if (remaining < UINT64_MAX) text += absl::StrFormat("remaining: %d\n", remaining);
  }
  text += "pub:";
  for (size_t i = 0; i < raw->size(); ++i) {
    text += absl::StrFormat("%s%02x%c", i % 15 == 0 ? "\n    " : "", (*raw)[i],
                            i + 1 < raw->size() ? ':' : '\n');
  }
  return Octets(text.begin(), text.end());
}

template <Encoding kEncoding>
int EncodesSelection(void* /*provider*/, int selection) {
  const int parts = selection & OSSL_KEYMGMT_SELECT_KEYPAIR;
  return static_cast<int>(kEncoding == Encoding::kText || selection == 0 ||
                          parts == OSSL_KEYMGMT_SELECT_PUBLIC_KEY);
}

template <Encoding kEncoding>
int Encode(void* /*context*/, OSSL_CORE_BIO* out, const void* data, const OSSL_PARAM /*abstract*/[],
           int selection, OSSL_PASSPHRASE_CALLBACK* /*ask*/, void* /*ask_argument*/) {
  if (data == nullptr || EncodesSelection<kEncoding>(nullptr, selection) == 0) return 0;
  const Key& key = *static_cast<const Key*>(data);
  return key.host->Guard([&] {
    const std::optional<Octets> bytes =
        kEncoding == Encoding::kText ? Describe(key, selection)
                                     : key.Export(kEncoding == Encoding::kDer ? "der" : "pem");
    return static_cast<int>(bytes.has_value() && key.host->Write(out, *bytes));
  });
}

// For another provider's key.
void* ImportToEncode(void* context, int selection, const OSSL_PARAM params[]) {
  std::unique_ptr<Key> key(new (std::nothrow) Key(*static_cast<Key*>(context)));
  return key != nullptr && ImportKey(key.get(), selection, params) == 1 ? key.release() : nullptr;
}

template <Encoding kEncoding>
Functions FunctionsToEncode(KeyMaker new_key) {
  return {
      Entry<OSSL_FUNC_encoder_newctx_fn>(OSSL_FUNC_ENCODER_NEWCTX, new_key),
      Entry<OSSL_FUNC_encoder_freectx_fn>(OSSL_FUNC_ENCODER_FREECTX, FreeKey),
      Entry<OSSL_FUNC_encoder_does_selection_fn>(OSSL_FUNC_ENCODER_DOES_SELECTION,
                                                 EncodesSelection<kEncoding>),
      Entry<OSSL_FUNC_encoder_encode_fn>(OSSL_FUNC_ENCODER_ENCODE, Encode<kEncoding>),
      Entry<OSSL_FUNC_encoder_import_object_fn>(OSSL_FUNC_ENCODER_IMPORT_OBJECT, ImportToEncode),
      Entry<OSSL_FUNC_encoder_free_object_fn>(OSSL_FUNC_ENCODER_FREE_OBJECT, FreeKey),
  };
}

}  // namespace

Functions EncoderFunctions(KeyMaker new_key, Encoding encoding) {
  if (encoding == Encoding::kDer) return FunctionsToEncode<Encoding::kDer>(new_key);
  if (encoding == Encoding::kPem) return FunctionsToEncode<Encoding::kPem>(new_key);
  return FunctionsToEncode<Encoding::kText>(new_key);
}

}  // namespace keygrove::provider
