// All that the rest of Keygrove knows of a scheme's hashing.
//
// The implementations follow the RFCs line by line. They are slow on purpose: they are the oracle
// for the kernels, in tests and before each key is released.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "base/secret.h"
#include "schemes/core/node.h"

namespace keygrove {

// One Merkle tree.
struct TreeSpec {
  TreeParams params;
  SecretBytes secret_seed;  // SK_SEED, LMS's SEED, or GMSS's states. Empty for a verifier.
  Bytes public_seed;        // PUB_SEED, or LMS's I.
  uint32_t layer = 0;       // With `tree`, the start of every XMSS address.
  uint64_t tree = 0;
  // For a FORS tree: the leaf of that tree which it is under, and its number in the forest.
  LeafIndex fors_leaf = 0;
  uint32_t fors_tree = 0;
};

// Where a leaf lies among the trees of one key that all have the same seeds, as in SLH-DSA.
struct LeafAddress {
  uint32_t layer = 0;  // These four are as in TreeSpec.
  uint64_t tree = 0;
  LeafIndex fors_leaf = 0;
  uint32_t fors_tree = 0;
  LeafIndex leaf = 0;

  // Makes `spec` the tree that has this leaf.
  void Move(TreeSpec& spec) const {
    spec.layer = layer;
    spec.tree = tree;
    spec.fors_leaf = fors_leaf;
    spec.fors_tree = fors_tree;
  }
};

using NodeMap = std::map<NodeId, Node>;

// For each chain of a one-time key, how many steps the signer takes.
using Digits = std::vector<uint8_t>;

constexpr int LastDigit(const LeafParams& params) { return (1 << params.log_w) - 1; }

// The one object of a class that has no state. It is never destroyed, since threads may outlive
// main.
template <class Rules>
const Rules& Singleton() {
  static const auto* const kRules = new Rules;
  return *kRules;
}

// How a key's trees follow from its seeds, how their nodes join, and what a leaf is asked to sign.
class TreeRules {
 public:
  virtual ~TreeRules() = default;

  // A key's seeds, joined, are all its randomness.
  virtual size_t SeedSize(const TreeParams& params) const = 0;
  virtual std::string_view SeedLayout() const = 0;
  virtual TreeSpec TreeFromSeeds(const TreeParams& params, const SecretBytes& seeds) const = 0;

  // The tree of a hypertree that `leaf` of `parent` signs.
  virtual TreeSpec ChildTree(const TreeSpec& parent, LeafIndex leaf,
                             const TreeParams& params) const = 0;

  virtual Node Parent(const TreeSpec& tree, NodeId id, const Node& left,
                      const Node& right) const = 0;

  // The node that `path` leads to from that of `leaf`. A scheme may set its hash up only once for
  // it.
  virtual Node Climb(const TreeSpec& tree, LeafIndex leaf, const Node& node,
                     absl::Span<const Node> path) const {
    return ClimbBy([&](NodeId id, const Node& left,
                       const Node& right) { return Parent(tree, id, left, right); },
                   leaf, node, path);
  }

  // The same at each call, so that a leaf that signs a child tree again signs the same digest. By
  // default a scheme has none.
  virtual Node Randomizer(const SecretBytes& /*seeds*/, const TreeSpec& /*tree*/,
                          LeafIndex /*leaf*/) const {
    return {};
  }

  // A leaf signs the hash of this prefix, if any, and the message. `root` is the public key's.
  virtual Bytes MessagePrefix(const Node& /*root*/, const TreeSpec& /*tree*/, LeafIndex /*leaf*/,
                              const Node& /*randomizer*/) const {
    return {};
  }

  // What `leaf` of `parent` signs to vouch for a child tree.
  virtual Node LinkDigest(const TreeSpec& parent, LeafIndex leaf, const Node& randomizer,
                          const TreeSpec& child, const Node& child_root) const = 0;

 protected:
  static Node ClimbBy(const auto& parent, LeafIndex leaf, Node node, absl::Span<const Node> path) {
    NodeId id = {0, leaf};
    for (const Node& sibling : path) {
      const bool is_left = id.index % 2 == 0;
      id = ParentOf(id);
      node = parent(id, is_left ? node : sibling, is_left ? sibling : node);
    }
    return node;
  }
};

// The one-time key at each leaf: the leaf's value, its signature, and the leaf that a signature
// implies.
class OtsRules {
 public:
  virtual ~OtsRules() = default;

  virtual Node Leaf(const TreeSpec& tree, LeafIndex leaf) const = 0;
  virtual std::vector<Node> SignDigest(const TreeSpec& tree, LeafIndex leaf,
                                       const Node& digest) const = 0;
  // The leaf whose signature of `digest` the values would be.
  virtual Node ImpliedLeaf(const TreeSpec& tree, LeafIndex leaf, const Node& digest,
                           std::vector<Node> values) const = 0;

  // Whether the values pass the scheme's own test of a signature. For most, the leaf is the only
  // one.
  virtual bool Admits(const TreeSpec& /*tree*/, LeafIndex /*leaf*/, const Node& /*digest*/,
                      absl::Span<const Node> /*values*/) const {
    return true;
  }

  // The hash of messages, and the bytes of it that a leaf signs.
  virtual std::pair<HashFunction, int> MessageHash(const LeafParams& params) const {
    return {params.hash, params.n};
  }

  // Compressions or permutations for a leaf and its share of the nodes above, with each block that
  // is constant for a tree hashed only once. This is the unit of work.
  virtual int CompressionsPerLeaf(const LeafParams& params) const = 0;

  // Those of them that take a one-time signature to its leaf, on average, and that leaf to the
  // root.
  virtual double CompressionsToVerify(const TreeParams& tree) const = 0;

  // Those for one step along a chain, or for one hash in a scheme that has no chains.
  virtual int CompressionsPerStep(const LeafParams& /*params*/) const { return 1; }
};

// A one-time key that is made of Winternitz chains.
class ChainRules : public OtsRules {
 public:
  // How far the signer walks each chain. The default is DigitsOf.
  virtual Digits DigitsToSign(const LeafParams& params, const Node& digest) const;

  // Each chain from its secret to its digit, and each value on from its digit to the chain's end.
  virtual std::vector<Node> StartChains(const TreeSpec& tree, LeafIndex leaf,
                                        const Digits& digits) const = 0;
  virtual void FinishChains(const TreeSpec& tree, LeafIndex leaf, const Digits& digits,
                            absl::Span<Node> values) const = 0;
  virtual Node LeafFromChainEnds(const TreeSpec& tree, LeafIndex leaf,
                                 absl::Span<const Node> ends) const = 0;
  // The same from their values side by side, which some schemes hash just so.
  virtual Node LeafFromJoinedEnds(const TreeSpec& tree, LeafIndex leaf, ByteView ends) const;

  Node Leaf(const TreeSpec& tree, LeafIndex leaf) const override;
  std::vector<Node> SignDigest(const TreeSpec& tree, LeafIndex leaf,
                               const Node& digest) const override;
  Node ImpliedLeaf(const TreeSpec& tree, LeafIndex leaf, const Node& digest,
                   std::vector<Node> values) const override;
};

// For each sum, the chance that so many random digits from 0 to `last` add up to it.
std::vector<double> ChancesOfSums(int digits, int last);

// The steps that a verifier takes on all chains together, for a random digest.
double MeanVerifierSteps(const LeafParams& params);

// A digest's digits, then those of their checksum: RFC 8391 algorithm 5, RFC 8554 section 4.4.
Digits DigitsOf(const LeafParams& params, const Node& digest);

}  // namespace keygrove
