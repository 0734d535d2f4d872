#include "schemes/stateless.h"

#include <algorithm>
#include <utility>

#include "base/status_macros.h"
#include "schemes/slhdsa/rules.h"
#include "schemes/slhdsa/sets.h"
#include "schemes/slhdsa/wire.h"
#include "schemes/table.h"
#include "schemes/verifying.h"

namespace keygrove {
namespace {

TreeSpec TreeWithSeedsOf(const PrivateKey& key, const TreeParams& params) {
  return SlhDsaTreeRules().TreeFromSeeds(params, key.seeds);
}

}  // namespace

bool IsStateless(const PublicKey& key) { return RowOf(key.top.leaf.scheme).state == &KeptRow(); }

std::vector<PartShape> PartShapes(const ParameterSet& params) {
  std::vector<PartShape> shapes(params.levels.size() + params.stateless->fors_trees);
  for (size_t part = 0; part < shapes.size(); ++part) {
    const TreeParams& tree = ParamsOfPart(params, part);
    shapes[part] = {tree, part == 0 ? params.stateless->kept_level : tree.height};
  }
  return shapes;
}

TreeSpec TreeOfPart(const PrivateKey& key, size_t part, const LeafAddress& address) {
  TreeSpec tree = TreeWithSeedsOf(key, ParamsOfPart(key.params, part));
  address.Move(tree);
  return tree;
}

StatelessDraft::StatelessDraft(const ParameterSet& params, const MessageDigest& message)
    : params_(&params),
      message_(message),
      addresses_(LocateParts(params, message)),
      roots_(addresses_.size()),
      is_signed_(addresses_.size()),
      bytes_(WireFor(params.top()).SignatureSize(params)) {
  std::ranges::copy(ValueOf(message.randomizer, params.top().leaf.n), bytes_.begin());
}

void StatelessDraft::SetPart(size_t part, absl::FunctionRef<const Node&(NodeId)> node_of_its_tree,
                             ByteView one_time_signature) {
  const TreeParams& tree = ParamsOfPart(*params_, part);
  const size_t values_size = size_t{1} * tree.leaf.chains * tree.leaf.n;
  uint8_t* place = &bytes_[StartOfPart(*params_, part)];
  is_signed_[part] = one_time_signature.size() == values_size;
  if (is_signed_[part]) std::ranges::copy(one_time_signature, place);
  place += values_size;
  for (NodeId id = {0, addresses_[part].leaf}; id != RootOf(tree); id = ParentOf(id)) {
    CopyValue(node_of_its_tree(SiblingOf(id)).bytes, tree.leaf.n, place);
    place += tree.leaf.n;
  }
  roots_[part] = node_of_its_tree(RootOf(tree));
}

// FIPS 205, algorithm 19, steps 14 to 18.
void StatelessDraft::ListUnsigned(const TreeSpec& forest, std::vector<PartToSign>& in_forest,
                                  std::vector<PartToSign>& in_layers) {
  const size_t layers = params_->levels.size();
  const Node fors_key =
      ForsPublicKey(forest, addresses_.back(), absl::MakeSpan(roots_).subspan(layers));
  for (size_t part = 0; part < addresses_.size(); ++part) {
    if (is_signed_[part]) continue;
    uint8_t* values = &bytes_[StartOfPart(*params_, part)];
    if (part >= layers) {
      in_forest.push_back({addresses_[part], {}, values});
    } else {
      in_layers.push_back(
          {addresses_[part], part + 1 == layers ? fors_key : roots_[part + 1], values});
    }
  }
}

std::vector<absl::StatusOr<Bytes>> StatelessDraft::Complete(const Hasher& hasher,
                                                            const PrivateKey& key,
                                                            std::vector<StatelessDraft> drafts) {
  const TreeSpec forest = TreeWithSeedsOf(key, key.params.stateless->fors);
  std::vector<PartToSign> in_forest;
  std::vector<PartToSign> in_layers;
  for (StatelessDraft& draft : drafts) draft.ListUnsigned(forest, in_forest, in_layers);
  hasher.SignParts(forest, in_forest);
  hasher.SignParts(TreeWithSeedsOf(key, key.params.top()), in_layers);

  std::vector<StatelessSignature> signatures(drafts.size());
  std::ranges::transform(drafts, signatures.begin(), [](const StatelessDraft& draft) {
    return StatelessSignature{draft.bytes_, draft.message_};
  });
  const std::vector<absl::Status> verdicts = VerifyStateless(hasher, key.public_key, signatures);
  const int n = key.params.top().leaf.n;
  std::vector<absl::StatusOr<Bytes>> results;
  for (size_t i = 0; i < drafts.size(); ++i) {
    const auto& [bytes, message] = signatures[i];
    if (verdicts[i].ok() && bytes.first(n) == ValueOf(message.randomizer, n)) {
      results.emplace_back(std::move(drafts[i].bytes_));
    } else {
      // One-time keys may have signed wrong roots in it.
      Wipe(drafts[i].bytes_.data(), drafts[i].bytes_.size());
      results.emplace_back(absl::DataLossError("it does not verify"));
    }
  }
  return results;
}

absl::StatusOr<StatelessSignature> ReadStateless(const PublicKey& key, ByteView signature,
                                                 const MessageSource& framed) {
  KG_ASSIGN_OR_RETURN(const ParameterSet* params, SetOfSignature(key, signature));
  KG_ASSIGN_OR_RETURN(
      const MessageDigest message,
      DigestToVerify(*params, key, NodeFrom(signature.first(key.top.leaf.n)), framed));
  return StatelessSignature{signature, message};
}

// Algorithms 13 and 17.
std::vector<absl::Status> VerifyStateless(const Hasher& hasher, const PublicKey& key,
                                          absl::Span<const StatelessSignature> signatures) {
  if (signatures.empty()) return {};
  const ParameterSet& params = *FindSlhDsaSet(key.top);
  const size_t trees = params.stateless->fors_trees;
  std::vector<std::vector<LeafAddress>> addresses;
  std::vector<SignedPart> claims;
  const auto claim = [&](size_t signature, size_t part, const Node& digest) {
    claims.push_back({addresses[signature][part], digest,
                      signatures[signature].bytes.subspan(StartOfPart(params, part))});
  };
  claims.reserve(signatures.size() * trees);
  for (size_t i = 0; i < signatures.size(); ++i) {
    addresses.push_back(LocateParts(params, signatures[i].message));
    for (size_t tree = 0; tree < trees; ++tree) claim(i, key.levels + tree, {});
  }
  const TreeSpec forest = {params.stateless->fors, {}, key.public_seed};
  const std::vector<Node> fors_roots = hasher.ImpliedRoots(forest, claims);
  std::vector<Node> digests(signatures.size());
  for (size_t i = 0; i < signatures.size(); ++i) {
    digests[i] = ForsPublicKey(forest, addresses[i].back(),
                               absl::MakeSpan(fors_roots).subspan(i * trees, trees));
  }
  const TreeSpec layer = {key.top, {}, key.public_seed};
  for (size_t level = key.levels; level-- > 0; digests = hasher.ImpliedRoots(layer, claims)) {
    claims.clear();
    for (size_t i = 0; i < signatures.size(); ++i) claim(i, level, digests[i]);
  }
  std::vector<absl::Status> verdicts(digests.size());
  std::ranges::transform(digests, verdicts.begin(), [&](const Node& root) {
    return root == key.root ? absl::OkStatus() : NotThisMessage();
  });
  return verdicts;
}

}  // namespace keygrove
