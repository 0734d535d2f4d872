// The state of a key that signs with one leaf after another: a BDS traversal on each level.
#pragma once

#include "schemes/state/key_state.h"

namespace keygrove {

class Traversal : public KeyState {
 public:
  absl::Status CheckCanMake(const ParameterSet& params, std::optional<int> bds_k) const override;
  absl::Status CheckHasSectors(const ParameterSet& /*params*/) const override { return {}; }
  size_t LevelsHeld(const ParameterSet& params) const override { return params.levels.size(); }
  std::vector<NodeId> NodesHeld(const ParameterSet& params, size_t level, int bds_k,
                                LeafIndex leaf) const override {
    return BdsLayout(params.levels[level].height, bds_k, leaf);
  }
  bool CanKeepRows() const override { return true; }
  absl::Status Start(const Hasher& hasher, PrivateKey& key) const final;
  void StartBlank(PrivateKey& key) const override;

  uint32_t FileVersion(const PrivateKey& key) const override { return key.has_rows() ? 5 : 1; }
  absl::Status CheckNodes(const PrivateKey& key) const override;

  absl::Status CheckOptions(const SigningOptions& options) const override;
  absl::StatusOr<std::vector<Bytes>> Sign(const SigningTools& tools, PrivateKey& key,
                                          absl::Span<const MessageSource> messages,
                                          const SigningOptions& options) const override;
  bool LooksLikeOwn(const PrivateKey& key, const Signature& signature) const final;
  absl::Status MoveForward(const SigningTools& tools, PrivateKey& key,
                           const SignatureIndex& index) const override;

  // The trees of the key's next signature.
  virtual std::vector<TreeSpec> TreesInUse(const PrivateKey& key) const {
    return TreesAt(key.params, key.seeds, LeavesAt(key.params, key.next_index));
  }

  // Moves on by one index. `parts` is the draft for the present one, and `leaf_node` its bottom
  // leaf, if the caller has that.
  virtual absl::Status Step(const Hasher& hasher, PrivateKey& key, const Signature& parts,
                            std::optional<Node> leaf_node) const;

 protected:
  // Has each tree of a new key sign the one below it.
  virtual absl::Status Link(const Hasher& hasher, PrivateKey& key) const;

  // Whether an exhausted key without rows still has the paths of its last signature.
  virtual bool EndsWithPaths() const { return true; }
};

const Traversal& BdsTraversal();

}  // namespace keygrove
