// The tables of functions for each of OpenSSL's operations. Each is in the file of its name.
#pragma once

#include "client/provider/host.h"

namespace keygrove::provider {

// `place` is the algorithm's in kAlgorithms.
const OSSL_DISPATCH* KeyManagementFunctions(size_t place);
const OSSL_DISPATCH* DecoderFunctions(size_t place);

enum class Encoding : uint8_t { kDer, kPem, kText };
const OSSL_DISPATCH* EncoderFunctions(size_t place, Encoding encoding);

// EVP_PKEY_sign_message_init and its kin came with OpenSSL 3.4. Earlier versions refuse a table
// that has their functions.
const OSSL_DISPATCH* SignatureFunctions(bool with_message_functions);

const OSSL_DISPATCH* StoreFunctions();

// Two of the key management's functions, which encoders and decoders need too.
int ExportKey(void* data, int selection, OSSL_CALLBACK* callback, void* argument);
int ImportKey(void* key, int selection, const OSSL_PARAM params[]);

}  // namespace keygrove::provider
