// The one-time keys and the nodes of a K2SN-MSS tree (Karati and Safavi-Naini), with the bytes of
// the authors' program. Whoever uses this supplies SWIFFT: the plain one, or a lane kernel.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "schemes/core/rules.h"
#include "schemes/k2sn/swifft.h"

namespace keygrove {

inline constexpr int kKsnSelected = 131;
inline constexpr int kKsnDigestSize = 32;

// A ChaCha20 key and its nonce. A tree has a secret pair, and two public ones for pads and keys.
inline constexpr size_t kKsnPairSize = 40;

// A one-time signature's values are its sum, cut into nodes of kSumPieceSize, then its components.
inline constexpr int kSumPieceSize = 64;
inline constexpr int kSumPieces = kSwifftKeySize / kSumPieceSize;

// Which components sign this digest.
std::vector<int> SubsetFor(const Node& digest);

class K2snTree {
 public:
  // Computes all tasks, whose results overlap no input.
  using Runner = std::function<void(const SwifftKey& key, absl::Span<const SwifftTask> tasks)>;

  // `tree` must outlive this.
  explicit K2snTree(const TreeSpec& tree, Runner run = &RunPlainSwiffts);

  const SwifftKey& key() const { return key_; }

  std::vector<Node> Leaves(absl::Span<const LeafIndex> leaves) const;
  std::vector<Node> Sign(LeafIndex leaf, const Node& digest) const;
  Node ImpliedLeaf(LeafIndex leaf, absl::Span<const Node> values) const;

  // Whether the sum is short, and hashes to the sum of the digest's components.
  bool Admits(LeafIndex leaf, const Node& digest, absl::Span<const Node> values) const;

  // The nodes from `first` on along its level, from a pair of children for each.
  std::vector<Node> Parents(NodeId first, absl::Span<const Node> children) const;

 private:
  SecretBytes SecretsOf(LeafIndex leaf) const;
  void HashSecrets(LeafIndex leaf, const SecretBytes& secrets, Node* components) const;

  // `row` has each leaf's components in turn.
  std::vector<Node> Compress(absl::Span<const LeafIndex> leaves, std::vector<Node> row) const;

  void Join(SwifftTask& task, const Node* children, uint32_t index, int pad_level, int key_level,
            Node* result) const;

  const TreeSpec& tree_;
  Runner run_;
  std::array<uint8_t, kSwifftInputSize> pad_ = {};
  SwifftKey key_ = {};
};

}  // namespace keygrove
