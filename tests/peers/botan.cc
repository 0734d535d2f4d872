// Botan behind peer.h.
#include <botan/hss_lms.h>
#include <botan/pk_algs.h>
#include <botan/pkcs8.h>
#include <botan/pubkey.h>
#include <botan/system_rng.h>
#include <botan/x509cert.h>
#include <botan/xmss.h>

#include "tests/peers/peer.h"

namespace peer {
namespace {

// Such as "SHA-256,HW(10,8),HW(5,4)".
std::string HssName(const std::vector<LmsLevel>& levels) {
  const LmsLevel& top = levels.front();
  std::string name = top.n == 24 ? "Truncated(SHA-256,192)" : "SHA-256";
  if (top.shake) name = "SHAKE-256(" + std::to_string(8 * top.n) + ")";
  for (const LmsLevel& level : levels) {
    name += ",HW(" + std::to_string(level.height) + "," + std::to_string(level.w) + ")";
  }
  return name;
}

class BotanLibrary final : public Library {
 public:
  explicit BotanLibrary(std::string params) : params_(std::move(params)) {}

  void Generate() override {
    private_ = IsXmss() ? Botan::create_private_key("XMSS", Botan::system_rng(), params_)
                        : Botan::create_private_key("HSS-LMS", Botan::system_rng(),
                                                    HssName(LmsLevelsOf(params_)));
    public_ = private_->public_key();
  }
  void LoadPrivateKey(const Bytes& file) override { private_ = Botan::PKCS8::load_key(file); }
  void LoadPublicKey(const Bytes& raw) override {
    if (IsXmss()) {
      public_ = std::make_unique<Botan::XMSS_PublicKey>(raw);
    } else {
      public_ = std::make_unique<Botan::HSS_LMS_PublicKey>(raw);
    }
  }
  Bytes PrivateKey() override { return Botan::unlock(Botan::PKCS8::BER_encode(*private_)); }
  Bytes PublicKey() override { return public_->subject_public_key(); }
  Bytes Sign(const Bytes& message) override {
    return Botan::PK_Signer(*private_, Botan::system_rng(), "")
        .sign_message(message, Botan::system_rng());
  }
  bool Verify(const Bytes& message, const Bytes& signature) override {
    return Botan::PK_Verifier(*public_, "").verify_message(message, signature);
  }
  bool IsSelfSigned(const Bytes& certificate) override {
    const Botan::X509_Certificate parsed(certificate);
    return parsed.check_signature(*parsed.subject_public_key());
  }

 private:
  bool IsXmss() const { return params_.starts_with("XMSS"); }

  std::string params_;
  std::unique_ptr<Botan::Private_Key> private_;
  std::unique_ptr<Botan::Public_Key> public_;
};

}  // namespace

std::unique_ptr<Library> LibraryFor(const std::string& params) {
  return std::make_unique<BotanLibrary>(params);
}

}  // namespace peer
