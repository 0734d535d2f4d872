// The PKCS#8 private keys of Bouncy Castle 1.87.
#include <cstdint>

#include "base/crypto/openssl.h"
#include "keys/formats/foreign_key.h"
#include "keys/formats/format.h"
#include "keys/formats/parts.h"
#include "keys/public/key_info.h"
#include "schemes/core/plain_hash.h"
#include "schemes/lms/rules.h"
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

std::vector<SecretBytes> EncodeBouncyCastle(const PrivateKey& key,
                                            absl::Span<const NodeMap> extra_nodes) {
  const SecretBytes bytes = IsLms(key.params) ? LmsKey(key, extra_nodes) : XmssKey(key);
  return OneFile(Pkcs8(IdentifiersOf(key.public_key).value().identifier,
                       OctetString(bytes.Reveal()).Reveal()));
}

absl::StatusOr<FormatPlan> PlanBouncyCastle(const ParameterSet& params) {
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
      plan.caveat = "Bouncy Castle rebuilds each bottom tree, the first too, when it starts on it";
    }
  }
  return plan;
}

struct BouncyCastleTree {
  const ParameterSet* set = nullptr;
  ByteView id;
  ByteView seed;
  uint32_t next_leaf = 0;
  uint32_t end_leaf = 0;
  ByteView root;  // Empty if the tree comes without its nodes.
};

BouncyCastleTree TakeBouncyCastleTree(ByteReader& reader, bool has_nodes) {
  BouncyCastleTree tree;
  if (reader.TakeU32() != 0) return {};
  tree.set = TakeLmsTypes(reader);
  if (tree.set == nullptr) return {};
  tree.id = reader.Take(kLmsIdSize);
  tree.next_leaf = reader.TakeU32();
  tree.end_leaf = reader.TakeU32();
  tree.seed = reader.Take(reader.TakeU32());
  const size_t n = tree.set->top().leaf.n;
  if (has_nodes) tree.root = reader.Take(reader.TakeU32() * n).subspan(0, n);
  return tree;
}

}  // namespace

constexpr KeyFormat kBouncyCastleFormat = {
    "Bouncy Castle", {Scheme::kXmss, Scheme::kLms}, &PlanBouncyCastle, &EncodeBouncyCastle};

std::optional<ForeignKey> BouncyCastleLms(ByteView bytes) {
  ByteReader reader(bytes);
  const uint32_t count = reader.TakeU32();
  if (count < 1 || count > kMaxHssLevels) return std::nullopt;
  // A lone tree starts with a zero and its type, where HSS has its version and its levels again.
  ByteReader ahead = reader;
  const uint32_t version = ahead.TakeU32();
  const bool is_hss = ahead.TakeU32() == count;
  uint64_t index = 0;
  uint64_t end = 0;
  if (is_hss) {
    reader = ahead;
    index = reader.TakeInteger(8);
    end = reader.TakeInteger(8);
    reader.Take(1);
  }
  // Older releases keep no nodes.
  constexpr size_t kLargestTreeWithoutNodes = 72;
  const bool has_nodes = is_hss ? version > 0 : reader.left() > kLargestTreeWithoutNodes;
  const BouncyCastleTree top = TakeBouncyCastleTree(reader, has_nodes);
  std::vector<const ParameterSet*> levels = {top.set};
  while (levels.size() < count) levels.push_back(TakeBouncyCastleTree(reader, has_nodes).set);
  std::optional<ForeignKey> key =
      KeyOfLevels("bouncycastle", levels, is_hss ? index : top.next_leaf);
  if (!key.has_value()) return std::nullopt;
  for (size_t level = 0; level + 1 < count; ++level) {
    constexpr size_t kHssCountSize = 4;
    key->links.push_back(reader.TakeBytes(LmsWire().SignatureSize(*levels[level]) - kHssCountSize));
  }
  if (reader.overran()) return std::nullopt;
  key->seeds = JoinSecret({top.id, top.seed});
  key->end_index = is_hss ? end : top.end_leaf;
  if (!top.root.empty()) SetPublicKey(*key, top.id, top.root);
  return key;
}

std::optional<ForeignKey> BouncyCastleXmss(ByteView bytes, std::string_view scheme) {
  ByteReader reader(bytes);
  const ParameterSet* set = FindXmssType(reader.TakeU32(), scheme);
  if (set == nullptr) return std::nullopt;
  const int n = set->top().leaf.n;
  const size_t levels = set->levels.size();
  ForeignKey key =
      KeyOfSet("bouncycastle", *set, reader.TakeInteger(XmssIndexSize(set->top(), levels)));
  const ByteView secrets = reader.Take(2 * n);
  const ByteView public_seed = reader.Take(n);
  key.seeds = JoinSecret({secrets, public_seed});
  const ByteView root = reader.Take(n);
  // The state has the last index, which is an early one in a shard of a key.
  if (AsText(reader.Take(8)).starts_with("BD")) {
    if (levels == 1) reader.Take(8);
    key.end_index = SignatureIndex(reader.TakeInteger(levels == 1 ? 4 : 8)) + 1;
  }
  if (reader.overran()) return std::nullopt;
  SetPublicKey(key, public_seed, root);
  return key;
}

}  // namespace keygrove
