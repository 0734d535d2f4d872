#include "client/signing/sign_stateless.h"

#include <optional>
#include <utility>

#include "base/status_macros.h"
#include "engine/signature_plan.h"
#include "schemes/slhdsa/framing.h"

namespace keygrove {

absl::StatusOr<std::vector<Bytes>> SignStateless(const PrivateKey& key,
                                                 absl::Span<const MessageSource> messages,
                                                 const SigningOptions& options,
                                                 const SignerOptions& signer) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    return absl::InvalidArgumentError("the thread count is out of range");
  }
  std::vector<MessageDigest> digests;
  for (const MessageSource& message : messages) {
    // FIPS 205, algorithm 19, step 2.
    const ByteView seed = key.public_key.public_seed;
    KG_ASSIGN_OR_RETURN(const SecretBytes addrnd, options.deterministic
                                                      ? SecretBytes(seed)
                                                      : SecretBytes::Random(seed.size()));
    KG_ASSIGN_OR_RETURN(const MessageSource framed,
                        FrameMessage(key.params.top().leaf, message, options.message));
    KG_ASSIGN_OR_RETURN(digests.emplace_back(), DigestToSign(key.params, key.seeds, key.public_key,
                                                             addrnd.Reveal(), framed));
  }
  std::optional<Engine> own;
  if (signer.engine == nullptr) {
    own.emplace(EngineOptions{
        .threads = options.threads,
        .sources = signer.devices != nullptr ? signer.devices() : DeviceSources::CpuOnly()});
  }
  return SignOnEngine(own.has_value() ? *own : *signer.engine, key, std::move(digests),
                      {options.backend, options.threads,
                       options.computes_twice ? Verification::kFull : Verification::kSample});
}

}  // namespace keygrove
