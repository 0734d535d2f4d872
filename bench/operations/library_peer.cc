// Keygrove's C library behind the peers' command line, for bench/survey. With KEYGROVE_PROVIDERS
// set to a folder of OpenSSL's modules, it signs and verifies through the provider there.
#include <openssl/provider.h>
#include <openssl/store.h>
#include <unistd.h>

#include <cstdlib>

#include "base/owned.h"
#include "client/c/keygrove.h"
#include "tests/peers/openssl_calls.h"
#include "tests/peers/peer.h"

namespace peer {
namespace {

using keygrove::Owned;

void Must(keygrove_status status) { Require(status == KEYGROVE_OK, keygrove_last_error()); }

// Its keys are files in the working folder.
class CLibrary : public BenchmarkedLibrary {
 public:
  explicit CLibrary(std::string params) : params_(std::move(params)) {}

  void Generate() override {
    path_ = std::to_string(getpid()) + "-" + std::to_string(++keys_) + ".key";
    keygrove_public_key* key = nullptr;
    Must(keygrove_generate(params_.c_str(), path_.c_str(), nullptr, &key));
    public_key_.reset(key);
  }

  // The peers store nothing, so the indexes are reserved.
  Bytes Sign(const Bytes& message) override {
    if (signer_ == nullptr) {
      keygrove_signer* opened = nullptr;
      Must(keygrove_signer_open(path_.c_str(), nullptr, &opened));
      signer_.reset(opened);
      Must(keygrove_signer_reserve(opened, 1000));
    }
    Bytes signature(keygrove_signer_signature_size(signer_.get()));
    size_t size = 0;
    Must(keygrove_sign(signer_.get(), message.data(), message.size(), nullptr, signature.data(),
                       signature.size(), &size));
    return signature;
  }

  bool Verify(const Bytes& message, const Bytes& signature) override {
    return keygrove_verify(public_key_.get(), message.data(), message.size(), nullptr,
                           signature.data(), signature.size()) == KEYGROVE_OK;
  }

 protected:
  const std::string& path() const { return path_; }

 private:
  std::string params_;
  std::string path_;
  int keys_ = 0;
  Owned<keygrove_public_key, keygrove_public_key_free> public_key_;
  Owned<keygrove_signer, keygrove_signer_close> signer_;
};

class Provider final : public CLibrary {
 public:
  Provider(const std::string& params, const char* folder) : CLibrary(params) {
    Require(OSSL_PROVIDER_set_default_search_path(nullptr, folder) == 1 &&
                OSSL_PROVIDER_load(nullptr, "keygrove") != nullptr &&
                OSSL_PROVIDER_load(nullptr, "default") != nullptr,
            "load the provider");
  }

  Bytes Sign(const Bytes& message) override {
    if (key_ == nullptr) {
      const Owned<OSSL_STORE_CTX, OSSL_STORE_close> store(
          OSSL_STORE_open(("keygrove:" + path()).c_str(), nullptr, nullptr, nullptr, nullptr));
      Require(store != nullptr, "open the key");
      const Owned<OSSL_STORE_INFO, OSSL_STORE_INFO_free> found(OSSL_STORE_load(store.get()));
      Require(found != nullptr, "load the key");
      key_.reset(OSSL_STORE_INFO_get1_PKEY(found.get()));
    }
    return SignByOpenSsl(key_.get(), message);
  }

  bool Verify(const Bytes& message, const Bytes& signature) override {
    return VerifyByOpenSsl(key_.get(), message, signature);
  }

 private:
  Owned<EVP_PKEY, EVP_PKEY_free> key_;
};

}  // namespace

std::unique_ptr<Library> LibraryFor(const std::string& params) {
  const char* providers = std::getenv("KEYGROVE_PROVIDERS");
  if (providers != nullptr) return std::make_unique<Provider>(params, providers);
  return std::make_unique<CLibrary>(params);
}

}  // namespace peer
