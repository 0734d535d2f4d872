#include "schemes/slhdsa/wire.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "schemes/core/byte_reader.h"
#include "schemes/slhdsa/sets.h"

namespace keygrove {
namespace {

size_t SizeOfPart(const TreeParams& tree) {
  return size_t{1} * (tree.leaf.chains + tree.height) * tree.leaf.n;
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
    const ParameterSet& params = *FindSlhDsaSet(signature.front().tree.params);
    const int n = params.top().leaf.n;
    Bytes bytes = ToBytes(ValueOf(signature.front().randomizer, n));
    bytes.resize(SignatureSize(params));
    for (size_t part = 0; part < signature.size(); ++part) {
      std::ranges::copy(
          Join({JoinNodes(signature[part].values, n), JoinNodes(signature[part].path, n)}),
          &bytes[StartOfPart(params, part)]);
    }
    return bytes;
  }

  absl::StatusOr<Signature> ParseSignature(const PublicKey& key, ByteView bytes) const override {
    KG_ASSIGN_OR_RETURN(const ParameterSet* params, SetOfSignature(key, bytes));
    const int n = key.top.leaf.n;
    Signature signature(key.levels + params->stateless->fors_trees);
    signature.front().randomizer = NodeFrom(bytes.first(n));
    for (size_t part = 0; part < signature.size(); ++part) {
      const TreeParams& tree = ParamsOfPart(*params, part);
      ByteReader reader(bytes.subspan(StartOfPart(*params, part)));
      signature[part].tree.params = tree;
      signature[part].values = reader.TakeNodes(tree.leaf.chains, n);
      signature[part].path = reader.TakeNodes(tree.height, n);
    }
    return signature;
  }

  size_t PublicKeySize(const ParameterSet& params) const override {
    return size_t{2} * params.top().leaf.n;
  }

  size_t SignatureSize(const ParameterSet& params) const override {
    return StartOfPart(params, 0) + SizeOfPart(params.top());
  }

 private:
  std::string_view name_;
};

}  // namespace

const TreeParams& ParamsOfPart(const ParameterSet& params, size_t part) {
  return part < params.levels.size() ? params.top() : params.stateless->fors;
}

// The bytes have the randomizer, then the forest, then the layers from the bottom.
size_t StartOfPart(const ParameterSet& params, size_t part) {
  const size_t layers = params.levels.size();
  const size_t trees_before = part < layers ? params.stateless->fors_trees : part - layers;
  const size_t layers_before = part < layers ? layers - 1 - part : 0;
  return params.top().leaf.n + trees_before * SizeOfPart(params.stateless->fors) +
         layers_before * SizeOfPart(params.top());
}

absl::StatusOr<const ParameterSet*> SetOfSignature(const PublicKey& key, ByteView bytes) {
  const ParameterSet* params = FindSlhDsaSet(key.top);
  if (params == nullptr || params->levels.size() != key.levels ||
      std::cmp_not_equal(key.public_seed.size(), key.top.leaf.n)) {
    return absl::InvalidArgumentError("the key is of no SLH-DSA set");
  }
  const size_t size = SlhDsaWire().SignatureSize(*params);
  if (bytes.size() == size) return params;
  return absl::DataLossError(
      absl::StrCat("it has ", bytes.size(), " bytes, but ", params->name, " has ", size));
}

const WireRules& SlhDsaWire() {
  static const auto* const kWire = new Wire("slh-dsa");
  return *kWire;
}

const WireRules& SphincsWire() {
  static const auto* const kWire = new Wire("sphincs+");
  return *kWire;
}

}  // namespace keygrove
