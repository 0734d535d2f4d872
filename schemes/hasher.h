// The costly steps of signing and verifying, which the plain schemes or the kernels may take.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "schemes/core/wire_rules.h"
#include "schemes/counter_search.h"
#include "schemes/scheme.h"

namespace keygrove {

// One tree's part of a stateless signature, and the digest that it claims to sign.
struct SignedPart {
  LeafAddress address;
  Node digest;
  ByteView bytes;  // They start with the one-time signature, and go on with the path.
};

// The same for a stateful signature.
struct SignedDigest {
  const TreeSignature* part = nullptr;
  Node digest;
};

struct LeafAndRoot {
  Node leaf;
  Node root;
};

struct PartToSign {
  LeafAddress address;
  Node digest;
  uint8_t* values = nullptr;  // Takes the one-time signature.
};

struct TreeLeaf {
  const TreeSpec* tree = nullptr;
  LeafIndex index = 0;
};

// Takes each step by the plain rules, unless a subclass has a faster way. Thread-safe.
class Hasher {
 public:
  virtual ~Hasher() = default;

  // These two are as in OtsRules.
  virtual std::vector<Node> SignDigest(const TreeSpec& tree, LeafIndex leaf,
                                       const Node& digest) const;
  virtual Node ImpliedLeaf(const TreeSpec& tree, LeafIndex leaf, const Node& digest,
                           absl::Span<const Node> values) const;

  virtual std::vector<Node> Leaves(const TreeSpec& tree, absl::Span<const LeafIndex> leaves) const;
  // So many leaves, a power of two, cost the least for each.
  virtual uint32_t LeavesAtOnce(const LeafParams& /*params*/) const { return 1; }

  // For XMSS. `input` is a message behind its prefix, and trial i has XmssTrialRandomizer(i) there.
  // Returns the first trial with the fewest XmssVerifierSteps.
  virtual uint32_t BestTrial(const LeafParams& params, ByteView input, uint32_t trials) const;

  // The root that each claim leads to. But for its address, each part's tree is `model`.
  virtual std::vector<Node> ImpliedRoots(const TreeSpec& model,
                                         absl::Span<const SignedPart> claims) const;
  // The trees may be of any kinds.
  virtual std::vector<LeafAndRoot> ImpliedNodes(absl::Span<const SignedDigest> claims) const;
  virtual void SignParts(const TreeSpec& model, absl::Span<const PartToSign> parts) const;

  // The trees must all have the same kind of leaf.
  virtual std::vector<Node> LeavesOfTrees(absl::Span<const TreeLeaf> leaves) const;

  // For WOTS-BR and WOTS+C: DigitSum for each counter of the run from `first`.
  virtual void DigitSums(const LeafParams& params, const UncountedHash& hash, uint64_t first,
                         std::array<uint32_t, kCountersInRun>& sums) const;
};

inline const Hasher& PlainHasher() { return Singleton<Hasher>(); }

// Computes `count` leaves from `first` on, many at a time, and gives them to `take` in their order.
void ForEachLeaf(const Hasher& hasher, const TreeSpec& tree, LeafIndex first, uint32_t count,
                 absl::FunctionRef<void(LeafIndex, const Node&)> take);

Node XmssTrialRandomizer(Node randomizer, int n, uint32_t trial);

// The chain steps that are left to whoever verifies a signature of `digest`.
int XmssVerifierSteps(const Node& digest, int n);

}  // namespace keygrove
