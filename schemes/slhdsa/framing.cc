#include "schemes/slhdsa/framing.h"

#include <openssl/evp.h>

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/owned.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr size_t kMaxContextSize = 255;

struct Prehash {
  const char* name;  // NIST's, which OpenSSL knows too.
  size_t size;
};

// In the order of their object identifiers, which end in 1 to 12.
constexpr Prehash kPrehashes[] = {
    {"SHA2-256", 32},     {"SHA2-384", 48},     {"SHA2-512", 64},  {"SHA2-224", 28},
    {"SHA2-512/224", 28}, {"SHA2-512/256", 32}, {"SHA3-224", 28},  {"SHA3-256", 32},
    {"SHA3-384", 48},     {"SHA3-512", 64},     {"SHAKE-128", 32}, {"SHAKE-256", 64},
};
constexpr uint8_t kPrehashArc[] = {0x06, 0x09, 0x60, 0x86, 0x48, 0x01, 0x65, 0x03, 0x04, 0x02};

// SPHINCS+ 3.1 has none, and signs a message as it is.
bool HasFraming(const LeafParams& params) { return params.scheme == Scheme::kSlhDsa; }

const Prehash* FindPrehash(std::string_view name) {
  for (const Prehash& prehash : kPrehashes) {
    if (absl::EqualsIgnoreCase(prehash.name, name)) return &prehash;
  }
  return nullptr;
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

std::vector<std::string> PrehashNames() {
  std::vector<std::string> names;
  for (const Prehash& prehash : kPrehashes) names.emplace_back(prehash.name);
  return names;
}

absl::Status CheckMessageOptions(const LeafParams& params, const MessageOptions& options) {
  if (!HasFraming(params) && options != MessageOptions()) {
    return absl::InvalidArgumentError("only SLH-DSA signs with a context or a pre-hash");
  }
  if (options.context.size() > kMaxContextSize) {
    return absl::InvalidArgumentError(absl::StrCat("the context has ", options.context.size(),
                                                   " bytes, but FIPS 205 allows up to ",
                                                   kMaxContextSize));
  }
  if (!options.prehash.empty() && FindPrehash(options.prehash) == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat("unknown pre-hash; use one of ", absl::StrJoin(PrehashNames(), ", ")));
  }
  return absl::OkStatus();
}

absl::StatusOr<MessageSource> FrameMessage(const LeafParams& params, MessageSource message,
                                           const MessageOptions& options) {
  KG_RETURN_IF_ERROR(CheckMessageOptions(params, options));
  if (!HasFraming(params)) return message;
  const Prehash* prehash = FindPrehash(options.prehash);
  Bytes header = Join({BigEndian(prehash == nullptr ? 0 : 1, 1),
                       BigEndian(options.context.size(), 1), options.context});
  if (prehash != nullptr) {
    KG_ASSIGN_OR_RETURN(const Bytes digest, DigestOf(message, *prehash));
    Append(header, Join({kPrehashArc, BigEndian(prehash - kPrehashes + 1, 1), digest}));
    message = MessageIn({});
  }
  return [header = std::move(header),
          message = std::move(message)](const std::function<void(ByteView)>& take) {
    take(header);
    return message(take);
  };
}

}  // namespace keygrove
