#include "schemes/slhdsa/message.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <optional>
#include <string>

#include "absl/log/check.h"
#include "base/owned.h"
#include "base/status_macros.h"
#include "schemes/core/node.h"
#include "schemes/slhdsa/tweaked_hash.h"

namespace keygrove {
namespace {

// Room for what FrameMessage puts before a message.
constexpr size_t kLongestFrame = 257;

constexpr int BytesFor(int bits) { return (bits + 7) / 8; }

int ForsBits(const ParameterSet& params) {
  return params.stateless->fors_trees * params.stateless->fors.height;
}

// PRF_msg, sections 11.1 and 11.2.
class RandomizerHash {
 public:
  RandomizerHash(const PublicKey& public_key, ByteView key, ByteView addrnd)
      : n_(public_key.top.leaf.n) {
    const LeafParams& params = public_key.top.leaf;
    if (params.hash == HashFunction::kHaraka) {
      haraka_.emplace(public_key.public_seed).Add(key);
    } else if (params.hash == HashFunction::kSha256) {
      static EVP_MAC* const kHmac = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
      std::string name(NameOf(WideHashOf(params)));
      const OSSL_PARAM settings[] = {
          OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, name.data(), 0),
          OSSL_PARAM_construct_end()};
      hmac_.reset(kHmac == nullptr ? nullptr : EVP_MAC_CTX_new(kHmac));
      CHECK(hmac_ != nullptr && EVP_MAC_init(hmac_.get(), key.data(), key.size(), settings) == 1);
    } else {
      sponge_.emplace(params.hash, n_).Start();
      Add(key);
    }
    Add(addrnd);
  }

  void Add(ByteView piece) {
    if (sponge_.has_value()) {
      sponge_->Add(piece);
    } else if (haraka_.has_value()) {
      haraka_->Add(piece);
    } else {
      CHECK_EQ(EVP_MAC_update(hmac_.get(), piece.data(), piece.size()), 1);
    }
  }

  Node Finish() {
    Node whole;
    if (sponge_.has_value()) {
      sponge_->Finish(whole);
    } else if (haraka_.has_value()) {
      haraka_->Finish({whole.bytes, static_cast<size_t>(n_)});
    } else {
      CHECK_EQ(EVP_MAC_final(hmac_.get(), whole.bytes, nullptr, sizeof(whole.bytes)), 1);
    }
    return NodeFrom(ValueOf(whole, n_));
  }

 private:
  int n_;
  std::optional<PlainHash> sponge_;
  std::optional<Haraka> haraka_;
  Owned<EVP_MAC_CTX, EVP_MAC_CTX_free> hmac_;
};

// base_2b, algorithm 4: `count` bits from bit `first` on.
uint64_t BitsAt(const Node& digest, int first, int count) {
  uint64_t number = 0;
  for (int bit = first; bit < first + count; ++bit) {
    number = number << 1 | (digest.bytes[bit / 8] >> (7 - bit % 8) & 1);
  }
  return number;
}

// SPHINCS+ 3.1 reads the numbers of its FORS leaves the other way round.
uint64_t LittleEndianBitsAt(const Node& digest, int first, int count) {
  uint64_t number = 0;
  for (int bit = first + count - 1; bit >= first; --bit) {
    number = number << 1 | (digest.bytes[bit / 8] >> bit % 8 & 1);
  }
  return number;
}

absl::StatusOr<MessageDigest> HarakaDigest(const PublicKey& key, const Node& randomizer,
                                           const MessageSource& message) {
  Haraka hash(key.public_seed);
  hash.Add(Join({ValueOf(randomizer, key.top.leaf.n), ValueOf(key.root, key.top.leaf.n)}));
  KG_RETURN_IF_ERROR(message([&](ByteView piece) { hash.Add(piece); }));
  MessageDigest result = {randomizer, {}};
  hash.Finish({result.digest.bytes, kMaxHashBytes});
  return result;
}

}  // namespace

absl::StatusOr<MessageDigest> DigestToSign(const ParameterSet& params, const SecretBytes& seeds,
                                           const PublicKey& key, ByteView addrnd,
                                           const MessageSource& framed) {
  const LeafParams& leaf = params.top().leaf;
  const ByteView prf_key = seeds.Reveal().subspan(leaf.n, leaf.n);
  RandomizerHash first(key, prf_key, addrnd);
  Bytes held;
  uint64_t size = 0;
  KG_RETURN_IF_ERROR(framed([&](ByteView piece) {
    first.Add(piece);
    size += piece.size();
    if (size <= kLongestMessageReadOnce + kLongestFrame) Append(held, piece);
  }));
  const Node randomizer = first.Finish();
  if (held.size() == size) return DigestToVerify(params, key, randomizer, MessageIn(held));

  // Whoever could swap the message once R is known could choose the FORS key that signs it.
  RandomizerHash second(key, prf_key, addrnd);
  KG_ASSIGN_OR_RETURN(const MessageDigest digest,
                      DigestToVerify(params, key, randomizer, [&](const auto& take) {
                        return framed([&](ByteView piece) {
                          second.Add(piece);
                          take(piece);
                        });
                      }));
  if (second.Finish() == randomizer) return digest;
  return absl::InvalidArgumentError(
      "the message changed while it was being signed; SLH-DSA reads it twice, unless it signs a "
      "pre-hash");
}

absl::StatusOr<MessageDigest> DigestToVerify(const ParameterSet& params, const PublicKey& key,
                                             const Node& randomizer, const MessageSource& framed) {
  const LeafParams& leaf = params.top().leaf;
  if (leaf.hash == HashFunction::kHaraka) return HarakaDigest(key, randomizer, framed);
  const HashFunction function = WideHashOf(leaf);
  const int size = function == HashFunction::kSha256 ? 32 : 64;
  PlainHash hash(function, size);
  hash.Start();
  hash.Add(Join({ValueOf(randomizer, leaf.n), key.public_seed, ValueOf(key.root, leaf.n)}));
  KG_RETURN_IF_ERROR(framed([&](ByteView piece) { hash.Add(piece); }));
  MessageDigest result = {randomizer, {}};
  hash.Finish(result.digest);
  if (leaf.hash != HashFunction::kSha256) return result;

  // MGF1: RFC 8017, appendix B.2.1.
  const Node inner = result.digest;
  for (int at = 0; at < kMaxHashBytes; at += size) {
    const Node block = hash.Of({ValueOf(randomizer, leaf.n), key.public_seed, ValueOf(inner, size),
                                BigEndian(at / size, 4)});
    std::ranges::copy(ValueOf(block, size), result.digest.bytes + at);
  }
  return result;
}

std::vector<LeafAddress> LocateParts(const ParameterSet& params, const MessageDigest& message) {
  const StatelessParams& stateless = *params.stateless;
  const auto layers = static_cast<uint32_t>(params.levels.size());
  const int height = params.top().height;
  const int tree_bits = params.HeightFrom(1);
  const int tree_end = 8 * (BytesFor(ForsBits(params)) + BytesFor(tree_bits));
  const int leaf_end = tree_end + 8 * BytesFor(height);

  std::vector<LeafAddress> parts(layers + stateless.fors_trees);
  // The bottom leaf has a field of its own. The others are the digits of its tree's number.
  uint64_t tree = BitsAt(message.digest, tree_end - tree_bits, tree_bits);
  auto leaf = static_cast<LeafIndex>(BitsAt(message.digest, leaf_end - height, height));
  const auto fors_bits =
      params.top().leaf.scheme == Scheme::kSlhDsa ? &BitsAt : &LittleEndianBitsAt;
  for (int number = 0; number < stateless.fors_trees; ++number) {
    const int bits = stateless.fors.height;
    parts[layers + number] = {
        0, tree, leaf, static_cast<uint32_t>(number),
        static_cast<LeafIndex>(fors_bits(message.digest, number * bits, bits))};
  }
  for (uint32_t layer = 0; layer < layers; ++layer, tree >>= height) {
    parts[layers - 1 - layer] = {.layer = layer, .tree = tree, .leaf = leaf};
    leaf = tree % (uint64_t{1} << height);
  }
  return parts;
}

}  // namespace keygrove
