// The plain data that describes a Merkle tree and its nodes.
//
// Device code and code built for newer instruction sets include this file, so it stays free of
// library headers.
#pragma once

#include <compare>
#include <cstdint>

namespace keygrove {

inline constexpr int kMaxHashBytes = 64;
inline constexpr int kMaxNodeBytes = 72;  // SWIFFT's output.

enum class Scheme : uint8_t { kXmss, kLms, kSlhDsa, kWotsBr, kWotsC, kGmss, kSphincs, kK2sn };
enum class HashFunction : uint8_t { kSha256, kSha512, kShake128, kShake256, kHaraka, kSwifft };

// Where a chain's first value comes from. Verifiers cannot tell the two apart.
enum class Derivation : uint8_t {
  kStandard,  // PRF_keygen of SP 800-208, or RFC 8554 appendix A.
  kLeafSeed,  // XMSS as in RFC 8391, section 4.1.11: a seed for each leaf, then one for each chain.
};

// All that decides how a leaf is computed. Trees that agree on it can share a batch.
struct LeafParams {
  Scheme scheme = Scheme::kXmss;
  HashFunction hash = HashFunction::kSha256;
  int n = 0;       // Bytes in a hash value.
  int log_w = 0;   // Message bits that one chain signs.
  int chains = 0;  // "len" in RFC 8391, "p" in RFC 8554.
  Derivation derivation = Derivation::kStandard;

  auto operator<=>(const LeafParams&) const = default;
};

// RFC 8391 section 3.1.1 and RFC 8554 appendix B: the digest's digits, then their checksum's.
constexpr int ChainCount(int n, int log_w) {
  const int digits = 8 * n / log_w;
  int chains = digits;
  for (int checksum = digits * ((1 << log_w) - 1); checksum > 0; checksum >>= log_w) ++chains;
  return chains;
}

// GMSS rounds the number of digits up, and its checksum counts from one step past each chain's end.
constexpr int GmssChainCount(int log_w) {
  const int digits = (256 + log_w - 1) / log_w;
  int chains = digits;
  for (int checksum = digits << log_w; checksum > 0; checksum >>= log_w) ++chains;
  return chains;
}

// A leaf of SLH-DSA's FORS trees is a secret hashed once, which is one chain of one step.
constexpr LeafParams ForsLeaf(Scheme scheme, HashFunction hash, int n) {
  return {scheme, hash, n, /*log_w=*/1, /*chains=*/1};
}
constexpr bool IsFors(const LeafParams& leaf) { return leaf.chains == 1; }

struct TreeParams {
  LeafParams leaf;
  int height = 0;
  uint32_t tree_type = 0;  // The XMSS OID, the LMS type code, or the scheme's number for the set.
  uint32_t ots_type = 0;   // The LM-OTS type code, or the target sum of WOTS+C.

  bool operator==(const TreeParams&) const = default;
};

using LeafIndex = uint32_t;

// The index-th node from the left, `level` levels above the leaves.
struct NodeId {
  uint32_t level = 0;
  uint32_t index = 0;

  auto operator<=>(const NodeId&) const = default;
};

// A public hash value: n bytes, then zeros.
struct alignas(16) Node {
  uint8_t bytes[kMaxNodeBytes] = {};

  bool operator==(const Node&) const = default;
};

constexpr NodeId ParentOf(NodeId id) { return {id.level + 1, id.index / 2}; }
constexpr NodeId SiblingOf(NodeId id) { return {id.level, id.index ^ 1}; }
constexpr LeafIndex FirstLeafUnder(NodeId id) { return id.index << id.level; }
constexpr uint32_t LeavesUnder(NodeId id) { return uint32_t{1} << id.level; }
constexpr bool IsWithin(NodeId id, NodeId root) {
  return id.level <= root.level && id.index >> (root.level - id.level) == root.index;
}
constexpr NodeId RootOf(const TreeParams& tree) { return {static_cast<uint32_t>(tree.height), 0}; }

}  // namespace keygrove
