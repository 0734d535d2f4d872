// Keygrove behind the peers' command line, for bench/peers: one thread, and keys in memory.
// With KEYGROVE_TWICE set, it computes each key and the trees of each SLH-DSA signature twice.
#include <cstdlib>

#include "bench/measure.h"
#include "engine/plans/signature_plan.h"
#include "kernels/cpu/hasher.h"
#include "schemes/signing.h"
#include "schemes/slhdsa/framing.h"
#include "tests/peers/peer.h"

namespace peer {
namespace {

using keygrove::FastHasher;
using keygrove::MessageIn;
using keygrove::Verification;

class Keygrove final : public BenchmarkedLibrary {
 public:
  explicit Keygrove(const std::string& params)
      : params_(keygrove::OrDie(keygrove::FindParameterSet(params))) {}

  void Generate() override { key_ = keygrove::OneKey(engine_, params_, verification_); }
  Bytes Sign(const Bytes& message) override {
    if (params_.stateless) return SignStateless(message);
    return keygrove::OrDie(keygrove::Sign(FastHasher(), key_, MessageIn(message)));
  }
  bool Verify(const Bytes& message, const Bytes& signature) override {
    return keygrove::Verify(FastHasher(), key_.public_key, signature, MessageIn(message)).ok();
  }

 private:
  Bytes SignStateless(const Bytes& message) {
    using keygrove::OrDie;
    const auto addrnd = OrDie(keygrove::SecretBytes::Random(params_.top().leaf.n));
    const auto digest =
        OrDie(DigestToSign(params_, key_.seeds, key_.public_key, addrnd.Reveal(),
                           OrDie(keygrove::FrameMessage(key_.public_key, MessageIn(message), {}))));
    return OrDie(SignOnEngine(engine_, key_, {digest}, {.verification = verification_})).front();
  }

  keygrove::ParameterSet params_;
  const Verification verification_ =
      std::getenv("KEYGROVE_TWICE") != nullptr ? Verification::kFull : Verification::kSample;
  keygrove::Engine engine_{{.threads = 1}};
  keygrove::PrivateKey key_;
};

}  // namespace

std::unique_ptr<Library> LibraryFor(const std::string& params) {
  return std::make_unique<Keygrove>(params);
}

}  // namespace peer
