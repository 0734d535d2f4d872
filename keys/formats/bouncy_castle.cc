// The PKCS#8 private keys of Bouncy Castle 1.87.
#include <cstdint>

#include "base/openssl.h"
#include "keys/formats/format.h"
#include "keys/formats/parts.h"
#include "keys/public/key_info.h"
#include "schemes/core/plain_hash.h"
#include "schemes/lms/wire.h"
#include "schemes/signing.h"
#include "schemes/xmss/rules.h"

namespace keygrove {
namespace {

// T[1] to T[63]; the tool refuses more.
std::vector<NodeId> CachedNodes(const TreeParams& tree) {
  return NodesAtDepths(tree.height, {0, 1, 2, 3, 4, 5});
}

SecretBytes LmsTree(const TreeSpec& tree, uint32_t next_leaf, const NodeMap& nodes) {
  const TreeParams& params = tree.params;
  const std::vector<NodeId> cached = CachedNodes(params);
  return JoinSecret({/*version*/ U32(0), U32(params.tree_type), U32(params.ots_type),
                     tree.public_seed, U32(next_leaf), U32(LeavesUnder(RootOf(params))),
                     U32(params.leaf.n), tree.secret_seed.Reveal(), U32(cached.size()),
                     ValuesOf(nodes, cached, params.leaf.n)});
}

SecretBytes LmsKey(const PrivateKey& key, absl::Span<const NodeMap> nodes) {
  const Signature parts = DraftSignature(key);
  const size_t levels = parts.size();
  if (levels == 1) return JoinSecret({U32(1), LmsTree(parts[0].tree, 0, nodes[0]).Reveal()});

  const uint64_t limit = std::min(SignatureCount(key.params), SignatureIndex(INT64_MAX)).Low64();
  SecretBytes bytes = JoinSecret({U32(levels), /*version*/ U32(1), U32(levels), /*index*/ U64(0),
                                  U64(limit), /*is a shard*/ U8(0)});
  Bytes links;
  for (size_t level = 0; level < levels; ++level) {
    const bool has_child = level + 1 < levels;
    bytes = JoinSecret(
        {bytes.Reveal(), LmsTree(parts[level].tree, has_child ? 1 : 0, nodes[level]).Reveal()});
    if (has_child) Append(links, EncodeLmsSignature(parts[level]));
  }
  return JoinSecret({bytes.Reveal(), links});
}

Bytes Bds(const PrivateKey& key, size_t level) {
  const int height = key.params.top().height;
  const int k = key.levels[level].bds.k;
  const auto node = [&](int h, uint32_t index) {
    return Join({U32(h), U32(key.params.top().leaf.n), FirstTreeNode(key, level, h, index)});
  };
  Bytes bds = Join({U32(height), U32(k), U32((1 << height) - 1), /*index*/ U32(0), /*used*/ U8(0),
                    /*has a root*/ U8(1), node(height, 0), U32(height)});
  for (int h = 0; h < height; ++h) Append(bds, node(h, 1));
  Append(bds, U32(k - 1));
  for (int h = height - k; h <= height - 2; ++h) {
    const uint32_t width = 1 << (height - h);
    Append(bds, Join({U32(h), U32(width / 2 - 1)}));
    for (uint32_t index = 3; index < width; index += 2) Append(bds, node(h, index));
  }
  Append(bds, Join({/*stack*/ U32(0), U32(height - k)}));
  for (int h = 0; h < height - k; ++h) {
    Append(bds, Join({U32(h), U32(h), /*next leaf*/ U32(0), /*started*/ U8(0), /*finished*/ U8(1),
                      /*has a node*/ U8(1), node(h, 3)}));
  }
  Append(bds, /*keep*/ U32(0));
  return bds;
}

Bytes XmssState(const PrivateKey& key) {
  const size_t layers = key.levels.size();
  if (layers == 1) return Join({AsBytes("BDS"), U8(0), /*version*/ U32(1), Bds(key, 0)});
  Bytes state = Join({AsBytes("BDM"), U8(0), /*version*/ U32(1),
                      U64(SignatureCount(key.params).Low64() - 1), U32(layers)});
  for (size_t layer = 0; layer < layers; ++layer) {
    Append(state, Join({U32(layer), Bds(key, layers - 1 - layer)}));
  }
  return state;
}

SecretBytes XmssKey(const PrivateKey& key) {
  const TreeParams& tree = key.params.top();
  const Bytes& public_seed = key.public_key.public_seed;
  const Bytes state = XmssState(key);
  const Node checksum = PlainHash(HashFunction::kSha256, 32).Of({public_seed, state});
  return JoinSecret({U32(tree.tree_type), Bytes(XmssIndexSize(tree, key.levels.size())),
                     SkSeed(key), SkPrf(key), public_seed, RootBytes(key), state,
                     ValueOf(checksum, 32)});
}

class BouncyCastle final : public KeyFormat {
 public:
  BouncyCastle() : KeyFormat("Bouncy Castle", {Scheme::kXmss, Scheme::kLms}) {}

  std::vector<SecretBytes> Encode(const PrivateKey& key,
                                  absl::Span<const NodeMap> extra_nodes) const override {
    const SecretBytes bytes = IsLms(key.params) ? LmsKey(key, extra_nodes) : XmssKey(key);
    return OneFile(Pkcs8(IdentifiersOf(key.public_key).value().identifier,
                         OctetString(bytes.Reveal()).Reveal()));
  }

 private:
  absl::StatusOr<FormatPlan> PlanFor(const ParameterSet& params) const override {
    if (IsXmss(params) && params.top().leaf.n == 24) {
      return CannotHold("Bouncy Castle", params,
                        "its 192-bit XMSS is not SP 800-208's, so no other verifier would agree");
    }
    FormatPlan plan;
    if (IsLms(params)) {
      std::ranges::transform(params.levels, std::back_inserter(plan.extra_nodes), CachedNodes);
      plan.caveat = "Bouncy Castle rebuilds 1/32 of the lowest tree whenever it loads the key";
    } else {
      plan.derivation = Derivation::kLeafSeed;
      if (params.levels.size() > 1) {
        plan.caveat =
            "Bouncy Castle rebuilds each bottom tree, the first too, when it starts on it";
      }
    }
    return plan;
  }
};

}  // namespace

const KeyFormat& BouncyCastleFormat() {
  static const BouncyCastle kFormat;
  return kFormat;
}

}  // namespace keygrove
