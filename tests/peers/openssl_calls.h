// Signing and verifying with a key of any of OpenSSL's providers.
#pragma once

#include <openssl/evp.h>

#include "base/owned.h"
#include "tests/peers/peer.h"

namespace peer {

using DigestContext = keygrove::Owned<EVP_MD_CTX, EVP_MD_CTX_free>;

inline Bytes SignByOpenSsl(EVP_PKEY* key, const Bytes& message) {
  const DigestContext context(EVP_MD_CTX_new());
  Bytes signature(EVP_PKEY_get_size(key));
  size_t size = signature.size();
  Require(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key) == 1 &&
              EVP_DigestSign(context.get(), signature.data(), &size, message.data(),
                             message.size()) == 1,
          "sign");
  signature.resize(size);
  return signature;
}

inline bool VerifyByOpenSsl(EVP_PKEY* key, const Bytes& message, const Bytes& signature) {
  const DigestContext context(EVP_MD_CTX_new());
  return EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key) == 1 &&
         EVP_DigestVerify(context.get(), signature.data(), signature.size(), message.data(),
                          message.size()) == 1;
}

}  // namespace peer
