#include "schemes/gmss/wire.h"

#include <ranges>

#include "schemes/core/byte_reader.h"
#include "schemes/gmss/generator.h"
#include "schemes/gmss/sets.h"

namespace keygrove {
namespace {

class LayeredWire final : public WireRules {
 public:
  std::string_view SchemeName(size_t levels) const override { return levels == 1 ? "mss" : "gmss"; }

  Bytes EncodePublicKey(const PublicKey& key) const override {
    return ToBytes(ValueOf(key.root, kGmssHashSize));
  }

  // A key is a bare root, so it is read only as a set that its user names.
  std::vector<PublicKey> ParsePublicKey(ByteView /*bytes*/) const override { return {}; }

  std::optional<PublicKey> ParsePublicKeyOf(const ParameterSet& params,
                                            ByteView bytes) const override {
    if (bytes.size() != kGmssHashSize) return std::nullopt;
    return PublicKey{params.top(), params.levels.size(), {}, NodeFrom(bytes)};
  }

  // The bottom layer comes first.
  Bytes EncodeSignature(const Signature& signature) const override {
    Bytes bytes;
    for (const TreeSignature& part : signature | std::views::reverse) {
      Append(bytes, Join({LittleEndian32(part.leaf), JoinNodes(part.values, kGmssHashSize),
                          JoinNodes(part.path, kGmssHashSize)}));
    }
    return bytes;
  }

  absl::StatusOr<Signature> ParseSignature(const PublicKey& key, ByteView bytes) const override {
    const std::optional<ParameterSet> set = kGmssFamily.with_top(key.top);
    if (!set.has_value()) return absl::InvalidArgumentError("the key is of no known set");
    ByteReader reader(bytes);
    Signature signature(set->levels.size());
    for (size_t level = signature.size(); level-- > 0;) {
      TreeSignature& part = signature[level];
      const TreeParams& tree = part.tree.params = set->levels[level];
      part.leaf = reader.TakeLittleU32();
      part.values = reader.TakeNodes(tree.leaf.chains, kGmssHashSize);
      part.path = reader.TakeNodes(tree.height, kGmssHashSize);
      if (reader.overran()) return absl::DataLossError("it is too short");
      if (part.leaf >> tree.height != 0) return absl::DataLossError("its index is out of range");
    }
    if (reader.left() > 0) return absl::DataLossError("it has trailing bytes");
    signature.front().root = key.root;
    return signature;
  }

  size_t PublicKeySize(const ParameterSet& /*params*/) const override { return kGmssHashSize; }

  size_t SignatureSize(const ParameterSet& params) const override {
    size_t size = 0;
    for (const TreeParams& tree : params.levels) {
      size += 4 + (tree.leaf.chains + tree.height) * kGmssHashSize;
    }
    return size;
  }
};

}  // namespace

const WireRules& GmssWire() { return Singleton<LayeredWire>(); }

}  // namespace keygrove
