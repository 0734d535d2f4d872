#include "schemes/core/plain_hash.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/log/check.h"
#include "base/owned.h"
#include "base/secret.h"

namespace keygrove {
namespace {

thread_local PlainHash::SpareContext* spare = nullptr;

struct HashFacts {
  const char* name;
  int block_bytes;
  int padding_bytes;
};

// Those that OpenSSL has, in the order of HashFunction.
constexpr std::array<HashFacts, 4> kFacts = {
    {{"SHA-256", 64, 9}, {"SHA-512", 128, 17}, {"SHAKE128", 168, 1}, {"SHAKE256", 136, 1}}};

const HashFacts& FactsOf(HashFunction function) { return kFacts.at(static_cast<size_t>(function)); }

// A context that has hashed nothing, made once. To copy it costs far less than to start one, which
// also counts references that all threads share.
const EVP_MD_CTX* FreshContextOf(HashFunction function) {
  static const auto kContexts = [] {
    std::array<EVP_MD_CTX*, kFacts.size()> contexts = {};
    for (size_t i = 0; i < kFacts.size(); ++i) {
      const Owned<EVP_MD, EVP_MD_free> algorithm(EVP_MD_fetch(nullptr, kFacts[i].name, nullptr));
      Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
      if (algorithm != nullptr && context != nullptr &&
          EVP_DigestInit_ex2(context.get(), algorithm.get(), nullptr) == 1) {
        contexts[i] = context.release();
      }
    }
    return contexts;
  }();
  return kContexts.at(static_cast<size_t>(function));
}

}  // namespace

std::string_view NameOf(HashFunction function) {
  if (function == HashFunction::kHaraka) return "Haraka";
  return function == HashFunction::kSwifft ? "SWIFFT" : FactsOf(function).name;
}

int BlocksFor(HashFunction function, int size) {
  const HashFacts& facts = FactsOf(function);
  return (size + facts.padding_bytes + facts.block_bytes - 1) / facts.block_bytes;
}

int WholeBlocksIn(HashFunction function, int size) { return size / FactsOf(function).block_bytes; }

PlainHash::SpareContext::SpareContext()
    : outer_(std::exchange(spare, this)), context_(nullptr, &EVP_MD_CTX_free) {}

PlainHash::SpareContext::~SpareContext() { spare = outer_; }

PlainHash::PlainHash(HashFunction function, int n)
    : fresh_(FreshContextOf(function)),
      prefixed_(nullptr, &EVP_MD_CTX_free),
      context_(nullptr, &EVP_MD_CTX_free),
      n_(n),
      is_xof_(function == HashFunction::kShake128 || function == HashFunction::kShake256) {
  if (spare != nullptr) context_.swap(spare->context_);
  if (context_ == nullptr) context_.reset(EVP_MD_CTX_new());
  CHECK(fresh_ != nullptr && context_ != nullptr) << "OpenSSL lacks " << NameOf(function);
}

PlainHash::~PlainHash() {
  if (spare != nullptr && spare->context_ == nullptr) context_.swap(spare->context_);
}

void PlainHash::KeepPrefix(ByteView prefix) {
  Context prefixed(EVP_MD_CTX_dup(fresh_), &EVP_MD_CTX_free);
  CHECK(prefixed != nullptr && EVP_DigestUpdate(prefixed.get(), prefix.data(), prefix.size()) == 1);
  prefixed_ = std::move(prefixed);
  fresh_ = prefixed_.get();
}

void PlainHash::Start() { CHECK_EQ(EVP_MD_CTX_copy_ex(context_.get(), fresh_), 1); }

void PlainHash::Add(ByteView part) {
  CHECK_EQ(EVP_DigestUpdate(context_.get(), part.data(), part.size()), 1);
}

void PlainHash::Finish(Node& result) {
  EVP_MD_CTX* context = context_.get();
  CHECK_EQ(is_xof_ ? EVP_DigestFinalXOF(context, result.bytes, n_)
                   : EVP_DigestFinal_ex(context, result.bytes, nullptr),
           1);
  std::fill(std::begin(result.bytes) + n_, std::end(result.bytes), 0);
}

void PlainHash::Into(Node& result, std::initializer_list<ByteView> parts) {
  // A call to OpenSSL costs a tenth of a compression, so short parts go in as one.
  uint8_t joined[256];
  size_t size = 0;
  for (const ByteView part : parts) size += part.size();
  Start();
  if (size <= sizeof(joined)) {
    uint8_t* end = joined;
    for (const ByteView part : parts) end = std::ranges::copy(part, end).out;
    Add({joined, size});
    Wipe(joined, size);
  } else {
    for (const ByteView part : parts) Add(part);
  }
  Finish(result);
}

Node PlainHash::Of(std::initializer_list<ByteView> parts) {
  Node result;
  Into(result, parts);
  return result;
}

}  // namespace keygrove
