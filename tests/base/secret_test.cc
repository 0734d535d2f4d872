#include "base/secret.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <functional>
#include <thread>

#include "base/owned.h"
#include "keys/sealing/seal.h"
#include "tests/support/testing.h"

namespace keygrove {
namespace {

EVP_RAND_CTX* NewGenerator(const char* name, EVP_RAND_CTX* parent, const OSSL_PARAM* params) {
  const Owned<EVP_RAND, EVP_RAND_free> kind(EVP_RAND_fetch(nullptr, name, nullptr));
  EVP_RAND_CTX* generator = EVP_RAND_CTX_new(kind.get(), parent);
  EXPECT_EQ(EVP_RAND_instantiate(generator, 256, 0, nullptr, 0, params), 1);
  return generator;
}

// Always in the same state.
EVP_RAND_CTX* ClonedGenerator() {
  Bytes entropy(4096, 7);
  unsigned strength = 256;
  const OSSL_PARAM source_params[] = {
      OSSL_PARAM_octet_string(OSSL_RAND_PARAM_TEST_ENTROPY, entropy.data(), entropy.size()),
      OSSL_PARAM_octet_string(OSSL_RAND_PARAM_TEST_NONCE, entropy.data(), 16),
      OSSL_PARAM_uint(OSSL_RAND_PARAM_STRENGTH, &strength), OSSL_PARAM_END};
  const Owned<EVP_RAND_CTX, EVP_RAND_CTX_free> source(
      NewGenerator("TEST-RAND", nullptr, source_params));
  char cipher[] = "AES-256-CTR";
  const OSSL_PARAM params[] = {
      OSSL_PARAM_utf8_string(OSSL_DRBG_PARAM_CIPHER, cipher, sizeof(cipher) - 1), OSSL_PARAM_END};
  return NewGenerator("CTR-DRBG", source.get(), params);
}

// Runs on a thread whose generators stand where those of every other clone do.
Bytes InClone(const std::function<Bytes()>& draw) {
  Bytes drawn;
  std::thread([&] {
    // The first use has OpenSSL free them with the thread.
    ASSERT_NE(RAND_get0_private(nullptr), nullptr);
    ASSERT_NE(RAND_get0_public(nullptr), nullptr);
    ASSERT_EQ(RAND_set0_private(nullptr, ClonedGenerator()), 1);
    ASSERT_EQ(RAND_set0_public(nullptr, ClonedGenerator()), 1);
    drawn = draw();
  }).join();
  return drawn;
}

TEST(Randomness, TwoClonesOfAProcessShareNoSeedKeyPairOrSeal) {
  const auto unstirred = [] {
    Bytes bytes(32);
    EXPECT_EQ(RAND_priv_bytes(bytes.data(), static_cast<int>(bytes.size())), 1);
    return bytes;
  };
  ASSERT_EQ(InClone(unstirred), InClone(unstirred));

  const Sealer sealer =
      Must(Sealer::For(Must(KeyPair::Generate(KeyUse::kRecipient)).public_half()));
  const std::function<Bytes()> draws[] = {
      [] { return ToBytes(Must(SecretBytes::Random(32)).Reveal()); },
      [] { return Must(KeyPair::Generate(KeyUse::kRecipient)).public_half().der(); },
      [&] { return Must(sealer.Seal(AsBytes("a key"))); }};
  for (const auto& draw : draws) EXPECT_NE(InClone(draw), InClone(draw));
}

}  // namespace
}  // namespace keygrove
