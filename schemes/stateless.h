// Signs and verifies with a stateless key, but for the trees that a signature needs: the engine
// computes those.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "schemes/hasher.h"
#include "schemes/state/kept_row.h"

namespace keygrove {

bool IsStateless(const PublicKey& key);

// A tree of a signature. Of the top one, only the subtree below a kept node has to be computed.
struct PartShape {
  TreeParams params;
  int computed_height = 0;
};
std::vector<PartShape> PartShapes(const ParameterSet& params);

// The tree of that part of a signature, in the order of LocateParts.
TreeSpec TreeOfPart(const PrivateKey& key, size_t part, const LeafAddress& address);

// A signature while its parts are put together. `params` must outlive it.
class StatelessDraft {
 public:
  StatelessDraft(const ParameterSet& params, const MessageDigest& message);

  // Each part needs this. `one_time_signature` is empty unless a back end has made it already.
  void SetPart(size_t part, absl::FunctionRef<const Node&(NodeId)> node_of_its_tree,
               ByteView one_time_signature);

  // Adds the other one-time signatures, side by side. Returns each draft's bytes once they are
  // verified, and otherwise DataLoss.
  static std::vector<absl::StatusOr<Bytes>> Complete(const Hasher& hasher, const PrivateKey& key,
                                                     std::vector<StatelessDraft> drafts);

 private:
  void ListUnsigned(const TreeSpec& forest, std::vector<PartToSign>& in_forest,
                    std::vector<PartToSign>& in_layers);

  const ParameterSet* params_;
  MessageDigest message_;
  std::vector<LeafAddress> addresses_;
  std::vector<Node> roots_;
  std::vector<bool> is_signed_;
  Bytes bytes_;
};

// A signature of the right length, and what its message gives.
struct StatelessSignature {
  ByteView bytes;
  MessageDigest message;
};

// DataLoss if the length is wrong. The result refers to `signature`.
absl::StatusOr<StatelessSignature> ReadStateless(const PublicKey& key, ByteView signature,
                                                 const MessageSource& framed);

// Verifies them all side by side. DataLoss marks an invalid one.
std::vector<absl::Status> VerifyStateless(const Hasher& hasher, const PublicKey& key,
                                          absl::Span<const StatelessSignature> signatures);

}  // namespace keygrove
