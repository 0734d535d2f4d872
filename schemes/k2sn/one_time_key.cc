#include "schemes/k2sn/one_time_key.h"

#include <openssl/bn.h>
#include <openssl/evp.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/log/check.h"
#include "base/owned.h"

namespace keygrove {
namespace {

constexpr size_t kStreamKeySize = 32;
constexpr size_t kStreamNonceSize = kKsnPairSize - kStreamKeySize;

// A leaf is a tree over its components. The first twelve are one level deeper than the rest.
constexpr int kDeepPairs = 6;
constexpr uint32_t kFullRow = 128;
constexpr int kLeafLevel = 9;

// Bytes of two children that a join folds onto each other.
constexpr int kOverlap = 2 * kSwifftOutputSize - kSwifftInputSize;

// XORs the original ChaCha20's stream into `bytes`. OpenSSL's IV is the counter, then the nonce.
void AddStream(ByteView key, ByteView nonce, absl::Span<uint8_t> bytes) {
  static const EVP_CIPHER* const kCipher = EVP_CIPHER_fetch(nullptr, "ChaCha20", nullptr);
  Wiped<std::array<uint8_t, 16>> iv;
  std::ranges::copy(nonce, iv.value.end() - kStreamNonceSize);
  const Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> context(EVP_CIPHER_CTX_new());
  int size = static_cast<int>(bytes.size());
  CHECK(kCipher != nullptr && context != nullptr &&
        EVP_EncryptInit_ex2(context.get(), kCipher, key.data(), iv.value.data(), nullptr) == 1 &&
        EVP_EncryptUpdate(context.get(), bytes.data(), &size, bytes.data(), size) == 1)
      << "OpenSSL lacks ChaCha20";
}

void AddStreamOfPair(ByteView pair, absl::Span<uint8_t> bytes) {
  AddStream(pair.first(kStreamKeySize), pair.subspan(kStreamKeySize, kStreamNonceSize), bytes);
}

void XorLittleEndian(uint8_t* bytes, uint32_t number) {
  for (int i = 0; i < 4; ++i) bytes[i] ^= number >> 8 * i & 0xff;
}

// Byte i of the result is bit i of `byte`. It takes no table, since the bits are secret.
uint64_t SpreadBits(uint8_t byte) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  return ((byte * kEachByte & 0x8040201008040201) + 0x7f * kEachByte) >> 7 & kEachByte;
}

}  // namespace

// The subsets are in lexicographic order. `count` is how many of those left have this component.
std::vector<int> SubsetFor(const Node& digest) {
  const Owned<BIGNUM, BN_free> rank(BN_lebin2bn(digest.bytes, kKsnDigestSize, nullptr));
  const Owned<BIGNUM, BN_free> count(BN_new());
  CHECK(rank != nullptr && count != nullptr && BN_one(count.get()) == 1);
  const auto scale = [&](int numerator, int denominator) {
    CHECK(BN_mul_word(count.get(), numerator) == 1 && BN_div_word(count.get(), denominator) == 0);
  };
  for (int i = 1; i < kKsnSelected; ++i) scale(kKsnComponents - kKsnSelected + i, i);
  std::vector<int> subset;
  for (int component = 0, more = kKsnSelected - 1; more >= 0; ++component) {
    const int after = kKsnComponents - 1 - component;
    if (BN_cmp(rank.get(), count.get()) >= 0) {
      CHECK_EQ(BN_sub(rank.get(), rank.get(), count.get()), 1);
      scale(after - more, after);
    } else {
      subset.push_back(component);
      if (more > 0) scale(more, after);
      --more;
    }
  }
  return subset;
}

K2snTree::K2snTree(const TreeSpec& tree, Runner run) : tree_(tree), run_(std::move(run)) {
  CHECK_EQ(tree.public_seed.size(), 2 * kKsnPairSize);
  AddStreamOfPair(tree.public_seed, absl::MakeSpan(pad_));
  AddStreamOfPair(ByteView(tree.public_seed).subspan(kKsnPairSize), absl::MakeSpan(key_));
}

std::vector<Node> K2snTree::Leaves(absl::Span<const LeafIndex> leaves) const {
  // Enough to keep the lanes full up to the top of each leaf, and few enough to stay in the cache.
  constexpr size_t kLeavesAtOnce = 8;
  std::vector<Node> nodes;
  for (size_t first = 0; first < leaves.size(); first += kLeavesAtOnce) {
    const auto group = leaves.subspan(first, kLeavesAtOnce);
    std::vector<Node> components(group.size() * kKsnComponents);
    for (size_t i = 0; i < group.size(); ++i) {
      HashSecrets(group[i], SecretsOf(group[i]), &components[i * kKsnComponents]);
    }
    std::ranges::copy(Compress(group, std::move(components)), std::back_inserter(nodes));
  }
  return nodes;
}

std::vector<Node> K2snTree::Sign(LeafIndex leaf, const Node& digest) const {
  const SecretBytes secrets = SecretsOf(leaf);
  std::array<uint64_t, kSwifftInputSize> sum = {};
  for (const size_t component : SubsetFor(digest)) {
    const ByteView secret = secrets.Reveal().subspan(component * kSwifftInputSize);
    for (size_t at = 0; at < sum.size(); ++at) sum[at] += SpreadBits(secret[at]);
  }
  std::vector<Node> values(kSumPieces + kKsnComponents);
  for (size_t piece = 0; piece < kSumPieces; ++piece) {
    std::memcpy(values[piece].bytes, &sum[piece * kSumPieceSize / 8], kSumPieceSize);
  }
  HashSecrets(leaf, secrets, &values[kSumPieces]);
  return values;
}

Node K2snTree::ImpliedLeaf(LeafIndex leaf, absl::Span<const Node> values) const {
  CHECK_EQ(values.size(), size_t{kSumPieces + kKsnComponents});
  return Compress({leaf}, {values.begin() + kSumPieces, values.end()}).front();
}

bool K2snTree::Admits(LeafIndex leaf, const Node& digest, absl::Span<const Node> values) const {
  SwifftInput sum = {};
  for (int p = 0; p < kSwifftKeySize; ++p) {
    sum[p] = values.at(p / kSumPieceSize).bytes[p % kSumPieceSize];
  }
  if (std::ranges::max(sum) > kKsnSelected) return false;
  Coordinates expected = {};
  for (const int component : SubsetFor(digest)) {
    const std::optional<Coordinates> term = UnpackCoordinates(values.at(kSumPieces + component));
    if (!term.has_value()) return false;
    for (int i = 0; i < kSwifftDegree; ++i) expected[i] += (*term)[i];
  }
  for (int& coordinate : expected) coordinate %= kSwifftModulus;
  return Swifft(key_, leaf, 0, sum) == expected;
}

std::vector<Node> K2snTree::Parents(NodeId first, absl::Span<const Node> children) const {
  std::vector<Node> parents(children.size() / 2);
  std::vector<SwifftTask> tasks(parents.size());
  const int level = kLeafLevel + static_cast<int>(first.level);
  for (size_t i = 0; i < tasks.size(); ++i) {
    Join(tasks[i], &children[2 * i], first.index + i, level, level, &parents[i]);
  }
  run_(key_, tasks);
  return parents;
}

SecretBytes K2snTree::SecretsOf(LeafIndex leaf) const {
  SecretBytes key(kStreamKeySize);
  AddStreamOfPair(tree_.secret_seed.Reveal(), key.RevealMutable());
  XorLittleEndian(key.RevealMutable().data(), leaf);
  SecretBytes secrets(size_t{kKsnComponents} * kSwifftInputSize);
  AddStream(key.Reveal(), key.Reveal().first(kStreamNonceSize), secrets.RevealMutable());
  for (size_t j = 0; j < kKsnComponents; ++j) {
    XorLittleEndian(&secrets.RevealMutable()[j * kSwifftInputSize], j + 1);
  }
  return secrets;
}

void K2snTree::HashSecrets(LeafIndex leaf, const SecretBytes& secrets, Node* components) const {
  std::vector<SwifftTask> tasks(kKsnComponents);
  for (size_t j = 0; j < tasks.size(); ++j) {
    std::memcpy(tasks[j].input, &secrets.Reveal()[j * kSwifftInputSize], kSwifftInputSize);
    tasks[j].index = leaf;
    tasks[j].result = &components[j];
  }
  run_(key_, tasks);
  Wipe(tasks.data(), tasks.size() * sizeof(SwifftTask));
}

// In place, since a task holds a copy of its input.
std::vector<Node> K2snTree::Compress(absl::Span<const LeafIndex> leaves,
                                     std::vector<Node> row) const {
  std::vector<SwifftTask> tasks(leaves.size() * kFullRow);
  // Joins `pairs` pairs of each leaf, from its node `from` on, into its nodes from `to` on.
  const auto join = [&](uint32_t pairs, int pad_level, int key_level, int from, int to) {
    for (size_t i = 0; i < leaves.size(); ++i) {
      Node* nodes = &row[i * kKsnComponents];
      for (uint32_t pair = 0; pair < pairs; ++pair) {
        // The row above the deep pairs takes its numbers from the components' pairs.
        const uint32_t number =
            pad_level == 2 && pair >= kDeepPairs / 2 ? pair + kDeepPairs / 2 : pair;
        Join(tasks[i * pairs + pair], &nodes[from + 2 * pair],
             (leaves[i] << (kLeafLevel + 1 - pad_level)) + number, pad_level, key_level,
             &nodes[to + pair]);
      }
    }
    run_(key_, absl::MakeConstSpan(tasks).first(leaves.size() * pairs));
  };
  constexpr int kFullRowStart = kDeepPairs;
  join(kDeepPairs, 1, 0, 0, kFullRowStart);
  join(kFullRow, 2, 1, kFullRowStart, 0);
  for (int level = 3; level <= kLeafLevel; ++level) {
    join(kFullRow >> (level - 2), level, level, 0, 0);
  }
  std::vector<Node> nodes(leaves.size());
  for (size_t i = 0; i < nodes.size(); ++i) nodes[i] = row[i * kKsnComponents];
  return nodes;
}

void K2snTree::Join(SwifftTask& task, const Node* children, uint32_t index, int pad_level,
                    int key_level, Node* result) const {
  const auto add = [&](int at, const Node& child) {
    for (int i = 0; i < kSwifftOutputSize; i += 8) {
      uint64_t words[2];
      std::memcpy(&words[0], task.input + at + i, 8);
      std::memcpy(&words[1], child.bytes + i, 8);
      words[0] ^= words[1];
      std::memcpy(task.input + at + i, &words[0], 8);
    }
  };
  std::ranges::copy(pad_, task.input);
  add(0, children[0]);
  add(kSwifftOutputSize - kOverlap, children[1]);
  XorLittleEndian(task.input, index);
  task.input[kSwifftInputSize / 2] ^= pad_level;
  task.index = index;
  task.level = key_level;
  task.result = result;
}

}  // namespace keygrove
