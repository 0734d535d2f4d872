// The key file of xmss-reference's programs: the public key, then the private key.
#include "keys/formats/foreign_key.h"
#include "keys/formats/format.h"
#include "keys/formats/parts.h"
#include "schemes/xmss/rules.h"

namespace keygrove {
namespace {

// The tool's BDS state has K = 0, and so a treehash record for every level.
Bytes State(const PrivateKey& key, size_t level) {
  const int height = key.params.top().height;
  const int n = key.params.top().leaf.n;
  const Bytes stack((height + 1) * n + 4 + height + 1);
  const Bytes keep(height / 2 * n);
  Bytes state = Join({stack, FirstPath(key, level), keep});
  for (int h = 0; h < height; ++h) {
    Append(state, Join({U8(h), /*next leaf*/ U32(0), /*stack use*/ U8(0), /*done*/ U8(1),
                        FirstTreeNode(key, level, h, 3)}));
  }
  Append(state, /*next leaf*/ U32(0));
  return state;
}

template <bool kFast>
std::vector<SecretBytes> EncodeXmssReference(const PrivateKey& key,
                                             absl::Span<const NodeMap> /*extra_nodes*/) {
  return OneFile(JoinSecret({PublicKeyOf(key), U32(key.params.top().tree_type),
                             XmssCore(key).Reveal(), kFast ? XmssStates(key, &State) : Bytes()}));
}

absl::StatusOr<FormatPlan> PlanPlainXmssReference(const ParameterSet& params) {
  absl::StatusOr<FormatPlan> plan = DefaultPlan(params);
  plan->top_tree_only = true;
  plan->caveat =
      "xmss-reference's plain signer rebuilds a tree on each layer for every "
      "signature; its fast one, with the format xmss-reference-fast, does not";
  return plan;
}

}  // namespace

constexpr KeyFormat kXmssReferenceFormat = {
    "xmss-reference", {Scheme::kXmss}, &PlanPlainXmssReference, &EncodeXmssReference<false>};
constexpr KeyFormat kFastXmssReferenceFormat = {
    "xmss-reference", {Scheme::kXmss}, &DefaultPlan, &EncodeXmssReference<true>};

std::optional<ForeignKey> FromXmssCore(ByteView core, ByteView public_key,
                                       std::string_view format) {
  for (const PublicKey& key : ParsePublicKey(public_key)) {
    if (key.top.leaf.scheme != Scheme::kXmss) continue;
    const int n = key.top.leaf.n;
    ByteReader reader(core);
    const uint64_t index = reader.TakeInteger(XmssIndexSize(key.top, key.levels));
    const ByteView secrets = reader.Take(2 * n);
    if (reader.Take(2 * n) != public_key.last(2 * n)) continue;
    if (format == "xmss-reference" && reader.left() > 0) format = "xmss-reference-fast";
    ForeignKey found = KeyOfSet(format, *FindXmssType(key.top.tree_type, SchemeName(key)), index);
    found.public_key = key;
    found.seeds = JoinSecret({secrets, key.public_seed});
    return found;
  }
  return std::nullopt;
}

std::optional<ForeignKey> FromXmssReference(ByteView file) {
  for (const size_t n : {24, 32, 64}) {
    ByteReader reader(file);
    const ByteView public_key = reader.Take(4 + 2 * n);
    reader.Take(4);
    if (reader.overran()) continue;
    if (std::optional<ForeignKey> key =
            FromXmssCore(file.last(reader.left()), public_key, "xmss-reference")) {
      return key;
    }
  }
  return std::nullopt;
}

}  // namespace keygrove
