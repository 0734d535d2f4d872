#include "schemes/lms/wire.h"

#include "base/status_macros.h"
#include "schemes/core/byte_reader.h"
#include "schemes/lms/rules.h"
#include "schemes/lms/sets.h"

namespace keygrove {
namespace {

std::optional<PublicKey> TakePublicKey(ByteReader& reader) {
  const uint32_t lms_type = reader.TakeU32();
  const ParameterSet* set = FindLmsTypes(lms_type, reader.TakeU32());
  if (set == nullptr) return std::nullopt;
  return PublicKey{set->top(), 1, reader.TakeBytes(kLmsIdSize), reader.TakeNode(set->top().leaf.n)};
}

absl::Status TooShort() { return absl::DataLossError("it is too short"); }

// Algorithm 6a, step 2.
absl::StatusOr<TreeSignature> TakeSignature(ByteReader& reader, const PublicKey& key) {
  const LeafParams& params = key.top.leaf;
  TreeSignature part;
  part.tree = {key.top, {}, key.public_seed};
  part.root = key.root;
  part.leaf = reader.TakeU32();
  if (reader.TakeU32() != key.top.ots_type && !reader.overran()) {
    return absl::DataLossError("its LM-OTS type is not the key's");
  }
  part.randomizer = reader.TakeNode(params.n);
  part.values = reader.TakeNodes(params.chains, params.n);
  const uint32_t lms_type = reader.TakeU32();
  part.path = reader.TakeNodes(key.top.height, params.n);
  if (reader.overran()) return TooShort();
  if (lms_type != key.top.tree_type) return absl::DataLossError("its LMS type is not the key's");
  if (part.leaf >> key.top.height != 0) return absl::DataLossError("its index is out of range");
  return part;
}

class Wire final : public WireRules {
 public:
  std::string_view SchemeName(size_t levels) const override { return levels == 1 ? "lms" : "hss"; }

  // Section 6.1.
  Bytes EncodePublicKey(const PublicKey& key) const override {
    return WithHssCount(key.levels, EncodeLmsPublicKey(key.top, key.public_seed, key.root));
  }

  // No length fits both forms.
  std::vector<PublicKey> ParsePublicKey(ByteView bytes) const override {
    for (const bool bare : {false, true}) {
      ByteReader reader(bytes);
      const uint32_t levels = bare ? 1 : reader.TakeU32();
      std::optional<PublicKey> key = TakePublicKey(reader);
      if (key.has_value() && reader.ended_exactly() && levels >= 1 && levels <= kMaxHssLevels) {
        key->levels = levels;
        return {*key};
      }
    }
    return {};
  }

  // Section 6.2.
  Bytes EncodeSignature(const Signature& signature) const override {
    Bytes bytes = BigEndian(signature.size() - 1, 4);
    for (const TreeSignature& part : signature) {
      if (&part != &signature.front()) {
        Append(bytes, EncodeLmsPublicKey(part.tree.params, part.tree.public_seed, *part.root));
      }
      Append(bytes, EncodeLmsSignature(part));
    }
    return bytes;
  }

  // Section 6.3.
  absl::StatusOr<Signature> ParseSignature(const PublicKey& key, ByteView bytes) const override {
    ByteReader reader(bytes);
    const uint64_t levels = reader.TakeInteger(4) + 1;
    if (reader.overran()) return TooShort();
    if (levels != key.levels) return absl::DataLossError("its level count is not the key's");
    Signature signature(levels);
    for (size_t level = 0; level < levels; ++level) {
      const std::optional<PublicKey> signer = level == 0 ? key : TakePublicKey(reader);
      if (reader.overran()) return TooShort();
      if (!signer.has_value()) return absl::DataLossError("it holds a key of an unknown type");
      KG_ASSIGN_OR_RETURN(signature[level], TakeSignature(reader, *signer));
    }
    if (reader.left() > 0) return absl::DataLossError("it has trailing bytes");
    return signature;
  }

  size_t PublicKeySize(const ParameterSet& params) const override {
    return 12 + kLmsIdSize + params.top().leaf.n;
  }

  size_t SignatureSize(const ParameterSet& params) const override {
    size_t size = 4 + (params.levels.size() - 1) * (PublicKeySize(params) - 4);
    for (const TreeParams& tree : params.levels) {
      size += 12 + tree.leaf.n * (1 + tree.leaf.chains + tree.height);
    }
    return size;
  }
};

}  // namespace

const WireRules& LmsWire() { return Singleton<Wire>(); }

Bytes WithHssCount(uint32_t count, ByteView bare) { return Join({BigEndian(count, 4), bare}); }

Bytes EncodeLmsPublicKey(const TreeParams& params, ByteView id, const Node& root) {
  return Join({BigEndian(params.tree_type, 4), BigEndian(params.ots_type, 4), id,
               ValueOf(root, params.leaf.n)});
}

Bytes EncodeLmsSignature(const TreeSignature& part) {
  const TreeParams& params = part.tree.params;
  const int n = params.leaf.n;
  return Join({BigEndian(part.leaf, 4), BigEndian(params.ots_type, 4), ValueOf(part.randomizer, n),
               JoinNodes(part.values, n), BigEndian(params.tree_type, 4), JoinNodes(part.path, n)});
}

}  // namespace keygrove
