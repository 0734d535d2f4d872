#include "schemes/core/plain_hash.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "absl/log/check.h"

namespace keygrove {
namespace {

struct HashFacts {
  const char* name;
  int block_bytes;
  int padding_bytes;
};

// In the order of HashFunction.
constexpr std::array<HashFacts, 4> kFacts = {
    {{"SHA-256", 64, 9}, {"SHA-512", 128, 17}, {"SHAKE128", 168, 1}, {"SHAKE256", 136, 1}}};

const HashFacts& FactsOf(HashFunction function) { return kFacts[static_cast<size_t>(function)]; }

// Fetched once: a fetch costs more than a short hash.
const EVP_MD* AlgorithmOf(HashFunction function) {
  static const auto kAlgorithms = [] {
    std::array<const EVP_MD*, kFacts.size()> algorithms = {};
    for (size_t i = 0; i < kFacts.size(); ++i) {
      algorithms[i] = EVP_MD_fetch(nullptr, kFacts[i].name, nullptr);
    }
    return algorithms;
  }();
  return kAlgorithms[static_cast<size_t>(function)];
}

}  // namespace

std::string_view NameOf(HashFunction function) { return FactsOf(function).name; }

int BlocksFor(HashFunction function, int size) {
  const HashFacts& facts = FactsOf(function);
  return (size + facts.padding_bytes + facts.block_bytes - 1) / facts.block_bytes;
}

int WholeBlocksIn(HashFunction function, int size) { return size / FactsOf(function).block_bytes; }

PlainHash::PlainHash(HashFunction function, int n)
    : algorithm_(AlgorithmOf(function)), context_(EVP_MD_CTX_new(), &EVP_MD_CTX_free), n_(n) {
  CHECK(algorithm_ != nullptr && context_ != nullptr) << "OpenSSL lacks " << NameOf(function);
}

void PlainHash::Start() { CHECK_EQ(EVP_DigestInit_ex2(context_.get(), algorithm_, nullptr), 1); }

void PlainHash::Add(ByteView part) {
  CHECK_EQ(EVP_DigestUpdate(context_.get(), part.data(), part.size()), 1);
}

void PlainHash::Finish(Node& result) {
  EVP_MD_CTX* context = context_.get();
  CHECK_EQ(EVP_MD_xof(algorithm_) == 1 ? EVP_DigestFinalXOF(context, result.bytes, n_)
                                       : EVP_DigestFinal_ex(context, result.bytes, nullptr),
           1);
  std::fill(std::begin(result.bytes) + n_, std::end(result.bytes), 0);
}

void PlainHash::Into(Node& result, std::initializer_list<ByteView> parts) {
  Start();
  for (const ByteView part : parts) Add(part);
  Finish(result);
}

Node PlainHash::Of(std::initializer_list<ByteView> parts) {
  Node result;
  Into(result, parts);
  return result;
}

}  // namespace keygrove
