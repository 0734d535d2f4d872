// A private key in memory.
#pragma once

#include <string>
#include <vector>

#include "base/secret.h"
#include "schemes/core/signature_index.h"
#include "schemes/params.h"
#include "schemes/state/bds.h"
#include "schemes/wire.h"

namespace keygrove {

// One level of a hypertree, or the only tree.
struct LevelState {
  BdsState bds;            // Of the tree in use, at the leaf in use.
  NodeMap following;       // The tree after it, as far as it has grown. Empty on the top level.
  std::vector<Node> link;  // That leaf's one-time signature of the tree below, if there is one.

  // If `bds` has a row: that of the following tree, which grows from a second computation of it.
  NodeRow following_row;

  // What an upper layer of GMSS has done ahead of its next step: the leaves that its traversal will
  // need, and the next leaf's signature of the following tree below.
  NodeMap prepared;
  std::vector<Node> next_link;

  bool operator==(const LevelState&) const = default;
};

struct PrivateKey {
  ParameterSet params;
  SecretBytes seeds;  // As TreeRules::SeedLayout describes them, or as state/forward_secure.h does.
  PublicKey public_key;
  IndexRange range;           // What this key may use: all, or one sector.
  SignatureIndex next_index;  // `levels` is ready for it, unless it is range.end.
  std::vector<LevelState> levels;
  std::string profile = "";  // A label for the signer.
  // Unless empty, the key is bound: it may sign only with the high-water mark that has this id.
  std::string mark_id = "";
  // A stateless key has no `levels`, but the row of its top tree at StatelessParams::kept_level.
  // NOLINTNEXTLINE(readability-redundant-member-init): so that an initializer may leave it out.
  std::vector<Node> kept_nodes = {};

  bool exhausted() const { return next_index == range.end; }
  // Either all its levels have one, or none does.
  bool has_rows() const { return !levels.empty() && !levels.front().bds.row.empty(); }
  const Node& RootOfLevel(size_t level) const {
    return levels[level].bds.nodes.at(RootOf(params.levels[level]));
  }
};

inline Bytes PublicKeyOf(const PrivateKey& key) { return EncodePublicKey(key.public_key); }

// The tree on each level, down to the one below the last of `leaves` or to the bottom.
std::vector<TreeSpec> TreesAt(const ParameterSet& params, const SecretBytes& seeds,
                              absl::Span<const LeafIndex> leaves);

// Sector `number` of `count`, which is at most the top tree's leaves. Sectors own whole top leaves,
// so no two sign with the same one.
IndexRange SectorRange(const ParameterSet& params, uint32_t number, uint32_t count);

}  // namespace keygrove
