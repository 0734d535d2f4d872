// The AVX2 code of the crate pqcrypto-sphincsplus behind the peers' command line, for the
// benchmark. It is SPHINCS+ 3.1, which does the same work as FIPS 205 but gives other signatures.
#include "tests/peers/peer.h"

using MakeKey = int(uint8_t* public_key, uint8_t* private_key);
using MakeSignature = int(uint8_t* signature, size_t* signature_size, const uint8_t* message,
                          size_t size, const uint8_t* private_key);
using CheckSignature = int(const uint8_t* signature, size_t signature_size, const uint8_t* message,
                           size_t size, const uint8_t* public_key);

extern "C" {
MakeKey PQCLEAN_SPHINCSSHA2128SSIMPLE_AVX2_crypto_sign_keypair;
MakeKey PQCLEAN_SPHINCSSHAKE128SSIMPLE_AVX2_crypto_sign_keypair;
MakeSignature PQCLEAN_SPHINCSSHA2128SSIMPLE_AVX2_crypto_sign_signature;
MakeSignature PQCLEAN_SPHINCSSHAKE128SSIMPLE_AVX2_crypto_sign_signature;
CheckSignature PQCLEAN_SPHINCSSHA2128SSIMPLE_AVX2_crypto_sign_verify;
CheckSignature PQCLEAN_SPHINCSSHAKE128SSIMPLE_AVX2_crypto_sign_verify;
}

namespace peer {
namespace {

class SphincsPlus final : public BenchmarkedLibrary {
 public:
  SphincsPlus(MakeKey* generate, MakeSignature* sign, CheckSignature* verify)
      : generate_(generate), sign_(sign), verify_(verify) {}

  void Generate() override {
    Require(generate_(public_key_.data(), private_key_.data()) == 0, "make a key");
  }

  Bytes Sign(const Bytes& message) override {
    Bytes signature(7856);
    size_t size = 0;
    Require(
        sign_(signature.data(), &size, message.data(), message.size(), private_key_.data()) == 0,
        "sign");
    return signature;
  }

  bool Verify(const Bytes& message, const Bytes& signature) override {
    return verify_(signature.data(), signature.size(), message.data(), message.size(),
                   public_key_.data()) == 0;
  }

 private:
  MakeKey* generate_;
  MakeSignature* sign_;
  CheckSignature* verify_;
  Bytes public_key_ = Bytes(32);
  Bytes private_key_ = Bytes(64);
};

}  // namespace

std::unique_ptr<Library> LibraryFor(const std::string& params) {
  if (params == "SLH-DSA-SHA2-128s") {
    return std::make_unique<SphincsPlus>(&PQCLEAN_SPHINCSSHA2128SSIMPLE_AVX2_crypto_sign_keypair,
                                         &PQCLEAN_SPHINCSSHA2128SSIMPLE_AVX2_crypto_sign_signature,
                                         &PQCLEAN_SPHINCSSHA2128SSIMPLE_AVX2_crypto_sign_verify);
  }
  Require(params == "SLH-DSA-SHAKE-128s", "find that set among the two 128s sets");
  return std::make_unique<SphincsPlus>(&PQCLEAN_SPHINCSSHAKE128SSIMPLE_AVX2_crypto_sign_keypair,
                                       &PQCLEAN_SPHINCSSHAKE128SSIMPLE_AVX2_crypto_sign_signature,
                                       &PQCLEAN_SPHINCSSHAKE128SSIMPLE_AVX2_crypto_sign_verify);
}

}  // namespace peer
