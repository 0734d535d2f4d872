#include "schemes/slhdsa/wire.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "schemes/core/byte_reader.h"
#include "schemes/slhdsa/sets.h"

namespace keygrove {
namespace {

// The parts' places in the order of their bytes: the forest, then the layers from the bottom.
std::vector<size_t> WireOrder(size_t layers, size_t parts) {
  std::vector<size_t> order;
  for (size_t place = layers; place < parts; ++place) order.push_back(place);
  for (size_t place = layers; place-- > 0;) order.push_back(place);
  return order;
}

class Wire final : public WireRules {
 public:
  explicit Wire(std::string_view name) : name_(name) {}

  std::string_view SchemeName(size_t /*levels*/) const override { return name_; }

  Bytes EncodePublicKey(const PublicKey& key) const override {
    return Join({key.public_seed, ValueOf(key.root, key.top.leaf.n)});
  }

  // Any bytes of the right length are a key of six sets, so none is read unless it is named.
  std::vector<PublicKey> ParsePublicKey(ByteView /*bytes*/) const override { return {}; }

  std::optional<PublicKey> ParsePublicKeyOf(const ParameterSet& params,
                                            ByteView bytes) const override {
    if (bytes.size() != PublicKeySize(params)) return std::nullopt;
    const int n = params.top().leaf.n;
    return PublicKey{params.top(), params.levels.size(), ToBytes(bytes.first(n)),
                     NodeFrom(bytes.last(n))};
  }

  Bytes EncodeSignature(const Signature& signature) const override {
    const TreeSignature& top = signature.front();
    const int n = top.tree.params.leaf.n;
    Bytes bytes = ToBytes(ValueOf(top.randomizer, n));
    for (const size_t place : WireOrder(top.tree.layer + 1, signature.size())) {
      Append(bytes, JoinNodes(signature[place].values, n));
      Append(bytes, JoinNodes(signature[place].path, n));
    }
    return bytes;
  }

  absl::StatusOr<Signature> ParseSignature(const PublicKey& key, ByteView bytes) const override {
    const ParameterSet* params = FindSlhDsaSet(key.top);
    if (params == nullptr || params->levels.size() != key.levels ||
        std::cmp_not_equal(key.public_seed.size(), key.top.leaf.n)) {
      return absl::InvalidArgumentError("the key is of no SLH-DSA set");
    }
    if (bytes.size() != SignatureSize(*params)) {
      return absl::DataLossError(absl::StrCat("it has ", bytes.size(), " bytes, but ", params->name,
                                              " has ", SignatureSize(*params)));
    }
    const int n = key.top.leaf.n;
    ByteReader reader(bytes);
    Signature signature(key.levels + params->stateless->fors_trees);
    signature.front().randomizer = reader.TakeNode(n);
    for (const size_t place : WireOrder(key.levels, signature.size())) {
      const TreeParams& tree = place < key.levels ? key.top : params->stateless->fors;
      signature[place].values = reader.TakeNodes(tree.leaf.chains, n);
      signature[place].path = reader.TakeNodes(tree.height, n);
    }
    return signature;
  }

  size_t PublicKeySize(const ParameterSet& params) const override {
    return size_t{2} * params.top().leaf.n;
  }

  size_t SignatureSize(const ParameterSet& params) const override {
    const TreeParams& top = params.top();
    return top.leaf.n * (1 + params.stateless->fors_trees * (1 + params.stateless->fors.height) +
                         params.levels.size() * (top.leaf.chains + top.height));
  }

 private:
  std::string_view name_;
};

}  // namespace

const WireRules& SlhDsaWire() {
  static const auto* const kWire = new Wire("slh-dsa");
  return *kWire;
}

const WireRules& SphincsWire() {
  static const auto* const kWire = new Wire("sphincs+");
  return *kWire;
}

}  // namespace keygrove
