#include "schemes/slhdsa/framing.h"

#include <openssl/evp.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/owned.h"
#include "base/status_macros.h"
#include "schemes/slhdsa/prehash.h"

namespace keygrove {
namespace {

constexpr size_t kMaxContextSize = 255;

constexpr uint8_t kPrehashArc[] = {0x06, 0x09, 0x60, 0x86, 0x48, 0x01, 0x65, 0x03, 0x04, 0x02};

// SPHINCS+ 3.1 has none, and signs a message as it is.
bool HasFraming(const LeafParams& params) { return params.scheme == Scheme::kSlhDsa; }

absl::StatusOr<Bytes> GivenDigest(const MessageSource& message, const Prehash& prehash) {
  KG_ASSIGN_OR_RETURN(Bytes digest, ReadUpTo(message, prehash.size));
  if (digest.size() == prehash.size) return digest;
  return absl::InvalidArgumentError(
      absl::StrCat("a digest of ", prehash.standard_name, " has ", prehash.size,
                   " bytes in binary, but this has ",
                   digest.size() > prehash.size ? "more" : absl::StrCat(digest.size())));
}

absl::StatusOr<Bytes> DigestOf(const MessageSource& message, const Prehash& prehash) {
  const Owned<EVP_MD, EVP_MD_free> algorithm(EVP_MD_fetch(nullptr, prehash.name, nullptr));
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  bool ok = algorithm != nullptr && context != nullptr &&
            EVP_DigestInit_ex2(context.get(), algorithm.get(), nullptr) == 1;
  KG_RETURN_IF_ERROR(message([&](ByteView piece) {
    ok = ok && EVP_DigestUpdate(context.get(), piece.data(), piece.size()) == 1;
  }));
  Bytes digest(prehash.size);
  ok = ok && (EVP_MD_xof(algorithm.get()) == 1
                  ? EVP_DigestFinalXOF(context.get(), digest.data(), digest.size())
                  : EVP_DigestFinal_ex(context.get(), digest.data(), nullptr)) == 1;
  if (!ok) return absl::InternalError(absl::StrCat("OpenSSL cannot compute ", prehash.name));
  return digest;
}

}  // namespace

absl::StatusOr<MessageOptions> SettleOptions(const PublicKey& key, MessageOptions options) {
  if (!HasFraming(key.top.leaf) && options != MessageOptions()) {
    return absl::InvalidArgumentError("only SLH-DSA signs with a context or a pre-hash");
  }
  if (options.context.size() > kMaxContextSize) {
    return absl::InvalidArgumentError(absl::StrCat("the context has ", options.context.size(),
                                                   " bytes, but FIPS 205 allows up to ",
                                                   kMaxContextSize));
  }
  const PrehashedSet* own = key.mode == KeyMode::kPrehash ? PrehashedSetOf(key.top) : nullptr;
  if (options.prehash.empty() && own != nullptr) options.prehash = own->hash->name;
  if (options.prehash.empty()) {
    if (!options.is_digest) return options;
    return absl::InvalidArgumentError("a finished digest needs the name of its pre-hash");
  }
  const Prehash* prehash = FindPrehash(options.prehash);
  if (prehash == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat("unknown pre-hash; use one of ", absl::StrJoin(PrehashNames(), ", ")));
  }
  KG_RETURN_IF_ERROR(CheckModeAllows(key, *prehash));
  return options;
}

absl::StatusOr<MessageSource> FrameMessage(const PublicKey& key, MessageSource message,
                                           const MessageOptions& given) {
  KG_ASSIGN_OR_RETURN(const MessageOptions options, SettleOptions(key, given));
  if (!HasFraming(key.top.leaf)) return message;
  const Prehash* prehash = FindPrehash(options.prehash);
  Bytes header = Join({BigEndian(prehash == nullptr ? 0 : 1, 1),
                       BigEndian(options.context.size(), 1), options.context});
  if (prehash != nullptr) {
    KG_ASSIGN_OR_RETURN(const Bytes digest, options.is_digest ? GivenDigest(message, *prehash)
                                                              : DigestOf(message, *prehash));
    Append(header, Join({kPrehashArc, BigEndian(prehash->arc, 1), digest}));
    message = MessageIn({});
  }
  return [header = std::move(header),
          message = std::move(message)](const std::function<void(ByteView)>& take) {
    take(header);
    return message(take);
  };
}

}  // namespace keygrove
