// SLH-DSA's hashes of nodes under an address: F, H, T and PRF of FIPS 205, section 11.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "schemes/core/plain_hash.h"
#include "schemes/core/rules.h"
#include "schemes/slhdsa/haraka.h"

namespace keygrove {

// Section 4.2.
enum class AddressType : uint8_t {
  kChainStep,
  kLeaf,
  kTreeNode,
  kForsNode,
  kForsRoots,
  kChainSecret,
  kForsSecret,
};

// What follows the layer and the tree.
struct TweakAddress {
  AddressType type;
  uint32_t key_pair = 0;
  uint32_t chain_or_level = 0;
  uint32_t step_or_index = 0;
};

// The hash of messages and of several nodes: SHA-512 in the SHA2 sets with n above 16.
HashFunction WideHashOf(const LeafParams& params);

class TweakedHash {
 public:
  // F and PRF, which take one node, and H and T, which take several.
  static TweakedHash OfOneNode(const TreeSpec& tree) { return {tree, tree.params.leaf.hash}; }
  static TweakedHash OfNodes(const TreeSpec& tree) { return {tree, WideHashOf(tree.params.leaf)}; }

  // Compressions or permutations for so many nodes, without the block of PK.seed.
  static int CompressionsFor(const LeafParams& params, int nodes);

  // For many hashes. SHA-2 then compresses the block of PK.seed only once.
  void KeepSeedBlock();

  // `value` may be `result`'s.
  void Into(Node& result, const TweakAddress& address, ByteView value, ByteView more = {});

 private:
  TweakedHash(const TreeSpec& tree, HashFunction function);

  int n_;
  std::optional<PlainHash> hash_;  // Or else:
  std::optional<Haraka> haraka_;
  std::array<uint8_t, 160> prefix_ = {};  // PK.seed and the address.
  size_t size_ = 0;
  size_t seed_block_ = 0;  // Its size, if it has one to itself.
  size_t kept_ = 0;        // So much of the prefix is in `hash_` already.
};

}  // namespace keygrove
