// All that the rest of Keygrove knows of a signature scheme.
//
// The implementations follow the RFCs line by line. They are slow on purpose: they are the oracle
// for the kernels, in tests and before each key is released.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>

#include "schemes/bytes.h"
#include "schemes/secret.h"
#include "schemes/tree.h"

namespace keygrove {

// One Merkle tree.
struct TreeSpec {
  TreeParams params;
  SecretBytes secret_seed;  // SK_SEED, or LMS's SEED.
  Bytes public_seed;        // PUB_SEED, or LMS's I.
  uint32_t layer = 0;       // With `tree`, the start of every XMSS address.
  uint64_t tree = 0;
};

using NodeMap = std::map<NodeId, Node>;

class SchemeRules {
 public:
  virtual ~SchemeRules() = default;

  virtual std::string_view name() const = 0;

  // A key's seeds, joined, are all its randomness.
  virtual size_t SeedSize(const TreeParams& params) const = 0;
  virtual std::string_view SeedLayout() const = 0;
  virtual TreeSpec TreeFromSeeds(const TreeParams& params, const SecretBytes& seeds) const = 0;

  virtual Node Leaf(const TreeSpec& tree, LeafIndex leaf) const = 0;
  virtual Node Parent(const TreeSpec& tree, NodeId id, const Node& left,
                      const Node& right) const = 0;

  // A public key is this header, then a body.
  virtual Bytes PublicKeyHeader(const TreeParams& params) const = 0;
  virtual Bytes PublicKeyBody(const TreeSpec& tree, const Node& root) const = 0;
  virtual size_t PublicKeySize(const TreeParams& params) const = 0;
  virtual size_t SignatureSize(const TreeParams& params) const = 0;

  // Compressions or permutations for a leaf and its share of the nodes above, with each block that
  // is constant for a tree hashed only once. This is the unit of work.
  virtual int CompressionsPerLeaf(const LeafParams& params) const = 0;
};

const SchemeRules& RulesFor(Scheme scheme);
inline const SchemeRules& RulesFor(const TreeParams& tree) { return RulesFor(tree.leaf.scheme); }

inline uint64_t CompressionsPerTree(const TreeParams& tree) {
  return static_cast<uint64_t>(RulesFor(tree).CompressionsPerLeaf(tree.leaf)) << tree.height;
}

// Computes the node at `id`, one leaf after another. `all`, if given, receives it and every node
// below it.
Node PlainSubtree(const TreeSpec& tree, NodeId id, NodeMap* all = nullptr);

}  // namespace keygrove
