// The tables of functions for each of OpenSSL's operations. Each is in the file of its name.
#pragma once

#include <cstdint>
#include <vector>

#include "client/provider/host.h"

namespace keygrove::provider {

// Without OpenSSL's empty entry at the end.
using Functions = std::vector<OSSL_DISPATCH>;

// Makes an empty Key of one algorithm. It also serves as the context of an encoder or a decoder.
using KeyMaker = void* (*)(void* provider);

Functions KeyManagementFunctions(KeyMaker new_key);

enum class Structure : uint8_t { kPublicKeyInfo, kPrivateKeyInfo };
Functions DecoderFunctions(KeyMaker new_key, Structure structure);

// A link takes two decoders: one from its PEM to DER, and one from that to a key.
Functions LinkPemFunctions();
Functions LinkDecoderFunctions(KeyMaker new_key);

enum class Encoding : uint8_t { kDer, kPem, kText };
Functions EncoderFunctions(KeyMaker new_key, Encoding encoding);

// EVP_PKEY_sign_message_init and its kin came with OpenSSL 3.4. Earlier versions refuse a table
// that has their functions.
Functions SignatureFunctions(bool with_message_functions);

Functions StoreFunctions();

// Two of the key management's functions, which encoders and decoders need too.
int ExportKey(void* data, int selection, OSSL_CALLBACK* callback, void* argument);
int ImportKey(void* key, int selection, const OSSL_PARAM params[]);

// For a host that wants a decoded key in another provider.
int ExportDecoded(void* context, const void* reference, size_t size, OSSL_CALLBACK* callback,
                  void* argument);

}  // namespace keygrove::provider
