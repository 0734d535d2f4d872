// OpenSSL's objects with their destructors, and its errors as statuses.
#pragma once

#include <openssl/bio.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include <string>
#include <string_view>

#include "absl/log/check.h"
#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "base/owned.h"
#include "base/secret.h"

namespace keygrove {

using Bio = Owned<BIO, BIO_free>;
using EvpKey = Owned<EVP_PKEY, EVP_PKEY_free>;
using Certificate = Owned<X509, X509_free>;

// Internal, with the reason from OpenSSL's error queue, which it empties.
absl::Status OpenSslError(std::string_view action);

// InvalidArgument, for input that OpenSSL refused. Empties the queue too.
absl::Status Refused(std::string_view message);

// `bytes` must outlive the result.
Bio ReaderOf(ByteView bytes);

// Wipes its memory when it grows and when it goes.
Bio SecretWriter();
ByteView ContentOf(const Bio& writer);

// Only for what holds no secret. `encode` is one of OpenSSL's i2d functions.
template <class T>
Bytes ToDer(int (*encode)(const T*, unsigned char**), const T* object) {
  Bytes der(std::max(encode(object, nullptr), 0));
  uint8_t* end = der.data();
  if (!der.empty()) encode(object, &end);
  return der;
}

// The same for what does hold a secret.
template <class T>
SecretBytes ToSecretDer(int (*encode)(const T*, unsigned char**), const T* object) {
  SecretBytes der(encode(object, nullptr));
  uint8_t* end = der.RevealMutable().data();
  CHECK_GT(encode(object, &end), 0);
  return der;
}

// Null unless all of `der` is one such object. `decode` is one of OpenSSL's d2i functions.
template <auto kFree, class T>
Owned<T, kFree> FromDer(T* (*decode)(T**, const unsigned char**,
                                     long),  // NOLINT(google-runtime-int)
                        ByteView der) {
  const uint8_t* end = der.data();
  Owned<T, kFree> object(der.empty() ? nullptr : decode(nullptr, &end, der.size()));
  if (end != der.end()) object.reset();
  return object;
}

std::string ToPem(const std::string& label, ByteView der);

// `content` as a DER OCTET STRING.
SecretBytes OctetString(ByteView content);

}  // namespace keygrove
