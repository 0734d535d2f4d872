// Keygrove behind the peers' command line, for bench/peers: one thread, and keys in memory.
#include "bench/measure.h"
#include "kernels/cpu/hasher.h"
#include "schemes/signing.h"
#include "tests/peers/peer.h"

namespace peer {
namespace {

using keygrove::FastHasher;
using keygrove::MessageIn;

class Keygrove final : public Library {
 public:
  explicit Keygrove(const std::string& params)
      : params_(keygrove::OrDie(keygrove::FindParameterSet(params))) {}

  void Generate() override { key_ = keygrove::OneKey(engine_, params_); }
  Bytes Sign(const Bytes& message) override {
    return keygrove::OrDie(keygrove::Sign(FastHasher(), key_, MessageIn(message)));
  }
  bool Verify(const Bytes& message, const Bytes& signature) override {
    return keygrove::Verify(FastHasher(), key_.public_key, signature, MessageIn(message)).ok();
  }

  void LoadPrivateKey(const Bytes& /*file*/) override { Refuse(); }
  void LoadPublicKey(const Bytes& /*raw*/) override { Refuse(); }
  bool IsSelfSigned(const Bytes& /*certificate*/) override { return Refuse(); }

 private:
  static bool Refuse() {
    Require(false, "do anything but bench; the keygrove command does the rest");
    return false;
  }

  keygrove::ParameterSet params_;
  keygrove::Engine engine_{{.threads = 1}};
  keygrove::PrivateKey key_;
};

}  // namespace

std::unique_ptr<Library> LibraryFor(const std::string& params) {
  return std::make_unique<Keygrove>(params);
}

}  // namespace peer
