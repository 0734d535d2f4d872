// wolfSSL behind peer.h. It is under the GPL, so it is linked into this test program and no other.
#include <wolfssl/wolfcrypt/settings.h>
// After the settings.
#include <wolfssl/wolfcrypt/asn.h>
#include <wolfssl/wolfcrypt/wc_lms.h>
#include <wolfssl/wolfcrypt/wc_xmss.h>

#include "tests/peers/peer.h"

namespace peer {
namespace {

void Check(int result, const std::string& what) {
  Require(result == 0, what + ": error " + std::to_string(result));
}

// What the library's callbacks write and read.
class Stored : public Library {
 public:
  Stored() { Check(wc_InitRng(&random_), "start the generator"); }

  Bytes PrivateKey() override { return file_; }

  bool IsSelfSigned(const Bytes& certificate) override {
    DecodedCert parsed;
    wc_InitDecodedCert(&parsed, certificate.data(), certificate.size(), nullptr);
    Check(wc_ParseCert(&parsed, CA_TYPE, NO_VERIFY, nullptr), "parse the certificate");
    return wc_CheckCertSigPubKey(certificate.data(), certificate.size(), nullptr, parsed.publicKey,
                                 parsed.pubKeySize, static_cast<int>(parsed.keyOID)) == 0;
  }

 protected:
  template <auto kDone>
  static auto Write(const byte* data, word32 size, void* file) {
    static_cast<Bytes*>(file)->assign(data, data + size);
    return kDone;
  }

  // wolfBoot's file goes on with a public key of one of these sizes.
  template <auto kDone>
  static auto ReadBack(byte* data, word32 size, void* file) {
    const Bytes& bytes = *static_cast<Bytes*>(file);
    Require(bytes.size() == size || bytes.size() == size + 60 || bytes.size() == size + 68,
            "find " + std::to_string(size) + " bytes in the key");
    std::copy_n(bytes.begin(), size, data);
    return kDone;
  }

  WC_RNG random_ = {};
  Bytes file_;
};

class Lms final : public Stored {
 public:
  explicit Lms(const std::string& params) : levels_(LmsLevelsOf(params)) {}

  void Generate() override {
    Reset();
    Check(wc_LmsKey_MakeKey(&key_, &random_), "make a key");
  }
  void LoadPrivateKey(const Bytes& file) override {
    Reset();
    file_ = file;
    Check(wc_LmsKey_Reload(&key_), "load the key");
  }
  void LoadPublicKey(const Bytes& raw) override {
    Reset();
    Check(wc_LmsKey_ImportPubRaw(&key_, raw.data(), raw.size()), "load the public key");
  }
  Bytes PublicKey() override {
    word32 size = 0;
    Check(wc_LmsKey_GetPubLen(&key_, &size), "size the public key");
    Bytes raw(size);
    Check(wc_LmsKey_ExportPubRaw(&key_, raw.data(), &size), "export the public key");
    return raw;
  }
  Bytes Sign(const Bytes& message) override {
    word32 size = 0;
    Check(wc_LmsKey_GetSigLen(&key_, &size), "size a signature");
    Bytes signature(size);
    Check(wc_LmsKey_Sign(&key_, signature.data(), &size, message.data(), message.size()), "sign");
    return signature;
  }
  bool Verify(const Bytes& message, const Bytes& signature) override {
    return wc_LmsKey_Verify(&key_, signature.data(), signature.size(), message.data(),
                            message.size()) == 0;
  }

 private:
  void Reset() {
    const LmsLevel& top = levels_.front();
    const int hash = (top.shake ? LMS_SHAKE256 : LMS_SHA256) | (top.n == 24 ? LMS_SHA256_192 : 0);
    Check(wc_LmsKey_Init(&key_, nullptr, INVALID_DEVID), "start");
    Check(wc_LmsKey_SetParameters_ex(&key_, levels_.size(), top.height, top.w, hash),
          "find the set");
    wc_LmsKey_SetWriteCb(&key_, &Write<int{WC_LMS_RC_SAVED_TO_NV_MEMORY}>);
    wc_LmsKey_SetReadCb(&key_, &ReadBack<int{WC_LMS_RC_READ_TO_MEMORY}>);
    wc_LmsKey_SetContext(&key_, &file_);
  }

  std::vector<LmsLevel> levels_;
  LmsKey key_ = {};
};

class Xmss final : public Stored {
 public:
  explicit Xmss(std::string params) : params_(std::move(params)) {}

  void Generate() override {
    Reset();
    Check(wc_XmssKey_MakeKey(&key_, &random_), "make a key");
  }
  void LoadPrivateKey(const Bytes& file) override {
    Reset();
    file_ = file;
    Check(wc_XmssKey_Reload(&key_), "load the key");
  }
  void LoadPublicKey(const Bytes& raw) override {
    Reset();
    Check(wc_XmssKey_ImportPubRaw(&key_, raw.data(), raw.size()), "load the public key");
  }
  Bytes PublicKey() override {
    word32 size = 0;
    Check(wc_XmssKey_GetPubLen(&key_, &size), "size the public key");
    Bytes raw(size);
    Check(wc_XmssKey_ExportPubRaw(&key_, raw.data(), &size), "export the public key");
    return raw;
  }
  Bytes Sign(const Bytes& message) override {
    word32 size = 0;
    Check(wc_XmssKey_GetSigLen(&key_, &size), "size a signature");
    Bytes signature(size);
    Check(wc_XmssKey_Sign(&key_, signature.data(), &size, message.data(), message.size()), "sign");
    return signature;
  }
  bool Verify(const Bytes& message, const Bytes& signature) override {
    return wc_XmssKey_Verify(&key_, signature.data(), signature.size(), message.data(),
                             message.size()) == 0;
  }

 private:
  void Reset() {
    Check(wc_XmssKey_Init(&key_, nullptr, INVALID_DEVID), "start");
    Check(wc_XmssKey_SetParamStr(&key_, params_.c_str()), "find the set");
    wc_XmssKey_SetWriteCb(&key_, &Write<WC_XMSS_RC_SAVED_TO_NV_MEMORY>);
    wc_XmssKey_SetReadCb(&key_, &ReadBack<WC_XMSS_RC_READ_TO_MEMORY>);
    wc_XmssKey_SetContext(&key_, &file_);
  }

  std::string params_;
  XmssKey key_ = {};
};

}  // namespace

std::unique_ptr<Library> LibraryFor(const std::string& params) {
  if (params.starts_with("XMSS")) return std::make_unique<Xmss>(params);
  return std::make_unique<Lms>(params);
}

}  // namespace peer
