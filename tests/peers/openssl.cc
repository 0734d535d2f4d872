// OpenSSL's SLH-DSA behind the peers' command line, for the benchmark.
#include <openssl/evp.h>

#include "base/owned.h"
#include "tests/peers/openssl_calls.h"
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

  Bytes Sign(const Bytes& message) override { return SignByOpenSsl(key_.get(), message); }

  bool Verify(const Bytes& message, const Bytes& signature) override {
    return VerifyByOpenSsl(key_.get(), message, signature);
  }

 private:
  std::string params_;
  keygrove::Owned<EVP_PKEY, EVP_PKEY_free> key_;
};

}  // namespace

std::unique_ptr<Library> LibraryFor(const std::string& params) {
  return std::make_unique<OpenSsl>(params);
}

}  // namespace peer
