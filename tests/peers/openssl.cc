// OpenSSL's SLH-DSA behind the peers' command line, for the benchmark.
#include <openssl/evp.h>

#include "base/owned.h"
#include "tests/peers/peer.h"

namespace peer {
namespace {

class OpenSsl final : public BenchmarkedLibrary {
 public:
  explicit OpenSsl(std::string params) : params_(std::move(params)) {}

  void Generate() override {
    key_.reset(EVP_PKEY_Q_keygen(nullptr, nullptr, params_.c_str()));
    Require(key_ != nullptr, "make a key");
  }

  Bytes Sign(const Bytes& message) override {
    const Context context(EVP_MD_CTX_new());
    Bytes signature(EVP_PKEY_get_size(key_.get()));
    size_t size = signature.size();
    Require(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
                EVP_DigestSign(context.get(), signature.data(), &size, message.data(),
                               message.size()) == 1,
            "sign");
    return signature;
  }

  bool Verify(const Bytes& message, const Bytes& signature) override {
    const Context context(EVP_MD_CTX_new());
    return EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
           EVP_DigestVerify(context.get(), signature.data(), signature.size(), message.data(),
                            message.size()) == 1;
  }

 private:
  using Context = keygrove::Owned<EVP_MD_CTX, EVP_MD_CTX_free>;

  std::string params_;
  keygrove::Owned<EVP_PKEY, EVP_PKEY_free> key_;
};

}  // namespace

std::unique_ptr<Library> LibraryFor(const std::string& params) {
  return std::make_unique<OpenSsl>(params);
}

}  // namespace peer
