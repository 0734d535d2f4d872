#include "schemes/xmss/wire.h"

#include <ranges>

#include "absl/strings/str_cat.h"
#include "schemes/core/byte_reader.h"
#include "schemes/xmss/counter_sets.h"
#include "schemes/xmss/rules.h"
#include "schemes/xmss/sets.h"

namespace keygrove {
namespace {

std::string SetNameOf(const PublicKey& key) {
  for (const ParameterSet& set : XmssSets()) {
    if (set.top() == key.top && set.levels.size() == key.levels) return set.name;
  }
  return CounterSetWithIdentifier(key.top.tree_type).value_or(ParameterSet()).name;
}

class Wire : public WireRules {
 public:
  explicit Wire(size_t counter_size = 0) : counter_size_(counter_size) {}

  std::string_view SchemeName(size_t levels) const override {
    return levels == 1 ? "xmss" : "xmssmt";
  }

  // Sections 4.1.7 and 4.2.2.
  Bytes EncodePublicKey(const PublicKey& key) const override {
    return Join(
        {BigEndian(key.top.tree_type, 4), ValueOf(key.root, key.top.leaf.n), key.public_seed});
  }

  std::vector<PublicKey> ParsePublicKey(ByteView bytes) const override {
    std::vector<PublicKey> readings;
    for (const ParameterSet& set : XmssSets()) AddReading(set, bytes, readings);
    return readings;
  }

  // Sections 4.1.8 and 4.2.3.
  Bytes EncodeSignature(const Signature& signature) const override {
    const TreeParams& tree = signature.front().tree.params;
    Bytes bytes = BigEndian(IndexOf(signature).Low64(), XmssIndexSize(tree, signature.size()));
    Append(bytes, ValueOf(signature.back().randomizer, tree.leaf.n));
    Append(bytes, BigEndian(signature.back().counter, counter_size_));
    for (const TreeSignature& part : signature | std::views::reverse) {
      Append(bytes, JoinNodes(part.values, tree.leaf.n));
      Append(bytes, JoinNodes(part.path, tree.leaf.n));
    }
    return bytes;
  }

  absl::StatusOr<Signature> ParseSignature(const PublicKey& key, ByteView bytes) const override {
    const TreeParams& tree = key.top;
    if (const size_t size = SizeOfSignature(tree, key.levels); bytes.size() != size) {
      return absl::DataLossError(
          absl::StrCat("it has ", bytes.size(), " bytes, but ", SetNameOf(key), " takes ", size));
    }
    ByteReader reader(bytes);
    uint64_t index = reader.TakeInteger(XmssIndexSize(tree, key.levels));
    Signature signature(key.levels);
    signature.back().randomizer = reader.TakeNode(tree.leaf.n);
    signature.back().counter = reader.TakeInteger(counter_size_);
    signature.front().root = key.root;
    for (uint32_t layer = 0; layer < key.levels; ++layer) {
      TreeSignature& part = signature[key.levels - 1 - layer];
      part.leaf = index % LeavesUnder(RootOf(tree));
      index >>= tree.height;
      part.tree = {tree, {}, key.public_seed, layer, index};
      part.values = reader.TakeNodes(tree.leaf.chains, tree.leaf.n);
      part.path = reader.TakeNodes(tree.height, tree.leaf.n);
    }
    if (index != 0) return absl::DataLossError("its index is out of range");
    return signature;
  }

  size_t PublicKeySize(const ParameterSet& params) const override {
    return 4 + 2 * params.top().leaf.n;
  }

  size_t SignatureSize(const ParameterSet& params) const override {
    return SizeOfSignature(params.top(), params.levels.size());
  }

 protected:
  void AddReading(const ParameterSet& set, ByteView bytes, std::vector<PublicKey>& readings) const {
    const TreeParams& top = set.top();
    ByteReader reader(bytes);
    if (bytes.size() != PublicKeySize(set) || reader.TakeU32() != top.tree_type) return;
    const Node root = reader.TakeNode(top.leaf.n);
    readings.push_back({top, set.levels.size(), reader.TakeBytes(top.leaf.n), root});
  }

 private:
  size_t SizeOfSignature(const TreeParams& tree, size_t levels) const {
    return XmssIndexSize(tree, levels) + counter_size_ +
           tree.leaf.n * (1 + levels * (tree.leaf.chains + tree.height));
  }

  size_t counter_size_;
};

class CounterWire final : public Wire {
 public:
  CounterWire(Scheme scheme, std::string_view name)
      : Wire(sizeof(TreeSignature::counter)), scheme_(scheme), name_(name) {}

  std::string_view SchemeName(size_t /*levels*/) const override { return name_; }

  std::vector<PublicKey> ParsePublicKey(ByteView bytes) const override {
    std::vector<PublicKey> readings;
    const std::optional<ParameterSet> set = CounterSetWithIdentifier(ByteReader(bytes).TakeU32());
    if (set.has_value() && set->top().leaf.scheme == scheme_) AddReading(*set, bytes, readings);
    return readings;
  }

 private:
  Scheme scheme_;
  std::string_view name_;
};

}  // namespace

const WireRules& XmssWire() { return Singleton<Wire>(); }

const WireRules& WotsBrWire() {
  static const auto* const kWire = new CounterWire(Scheme::kWotsBr, "xmss-br");
  return *kWire;
}

const WireRules& WotsCWire() {
  static const auto* const kWire = new CounterWire(Scheme::kWotsC, "xmss-c");
  return *kWire;
}

}  // namespace keygrove
