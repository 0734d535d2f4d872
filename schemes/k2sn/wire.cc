#include "schemes/k2sn/wire.h"

#include <algorithm>

#include "schemes/core/byte_reader.h"
#include "schemes/k2sn/one_time_key.h"

namespace keygrove {
namespace {

constexpr size_t kK2snPublicKeySize = kSwifftOutputSize + 2 * kKsnPairSize;

bool AreHashValues(absl::Span<const Node> nodes) {
  return std::ranges::all_of(nodes,
                             [](const Node& node) { return UnpackCoordinates(node).has_value(); });
}

class SwifftWire final : public WireRules {
 public:
  std::string_view SchemeName(size_t /*levels*/) const override { return "k2sn-mss"; }

  Bytes EncodePublicKey(const PublicKey& key) const override {
    return Join({ValueOf(key.root, kSwifftOutputSize), key.public_seed});
  }

  // A key does not tell its height, so it is read only as a set that its user names.
  std::vector<PublicKey> ParsePublicKey(ByteView /*bytes*/) const override { return {}; }

  std::optional<PublicKey> ParsePublicKeyOf(const ParameterSet& params,
                                            ByteView bytes) const override {
    if (bytes.size() != kK2snPublicKeySize || !AreHashValues({NodeFrom(bytes)}))
      return std::nullopt;
    return PublicKey{params.top(), 1, ToBytes(bytes.subspan(kSwifftOutputSize)), NodeFrom(bytes)};
  }

  Bytes EncodeSignature(const Signature& signature) const override {
    const TreeSignature& part = signature.front();
    const absl::Span<const Node> values = part.values;
    return Join({LittleEndian32(part.leaf), JoinNodes(values.first(kSumPieces), kSumPieceSize),
                 JoinNodes(values.subspan(kSumPieces), kSwifftOutputSize),
                 JoinNodes(part.path, kSwifftOutputSize)});
  }

  absl::StatusOr<Signature> ParseSignature(const PublicKey& key, ByteView bytes) const override {
    ByteReader reader(bytes);
    Signature signature(1);
    TreeSignature& part = signature.front();
    part.tree = {key.top, {}, key.public_seed};
    part.root = key.root;
    part.leaf = reader.TakeLittleU32();
    part.values = reader.TakeNodes(kSumPieces, kSumPieceSize);
    const std::vector<Node> components = reader.TakeNodes(kKsnComponents, kSwifftOutputSize);
    part.path = reader.TakeNodes(key.top.height, kSwifftOutputSize);
    if (reader.overran()) return absl::DataLossError("it is too short");
    if (reader.left() > 0) return absl::DataLossError("it has trailing bytes");
    if (part.leaf >> key.top.height != 0) return absl::DataLossError("its index is out of range");
    if (!AreHashValues(components) || !AreHashValues(part.path)) {
      return absl::DataLossError("it has a coordinate above 256");
    }
    part.values.insert(part.values.end(), components.begin(), components.end());
    return signature;
  }

  size_t PublicKeySize(const ParameterSet& /*params*/) const override { return kK2snPublicKeySize; }

  size_t SignatureSize(const ParameterSet& params) const override {
    return 4 + kSwifftKeySize + (kKsnComponents + params.top().height) * kSwifftOutputSize;
  }
};

}  // namespace

const WireRules& K2snWire() { return Singleton<SwifftWire>(); }

}  // namespace keygrove
