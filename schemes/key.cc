#include "schemes/key.h"

#include "schemes/scheme.h"

namespace keygrove {

Bytes PublicKeyOf(const PrivateKey& key) {
  const TreeParams& tree = key.params.tree;
  const SchemeRules& rules = RulesFor(tree);
  Bytes public_key = rules.PublicKeyHeader(tree);
  Append(public_key, rules.PublicKeyBody(rules.TreeFromSeeds(tree, key.seeds), key.root));
  return public_key;
}

absl::StatusOr<ParameterSet> ParamsOfPublicKey(ByteView public_key) {
  for (const ParameterSet& set : AllParameterSets()) {
    const SchemeRules& rules = RulesFor(set.tree);
    if (public_key.size() == rules.PublicKeySize(set.tree) &&
        AsText(public_key).starts_with(AsText(rules.PublicKeyHeader(set.tree)))) {
      return set;
    }
  }
  return absl::InvalidArgumentError("its type codes and length match no known parameter set");
}

}  // namespace keygrove
