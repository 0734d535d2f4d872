// The contract between the engine and whatever computes subtrees.
//
// A back end knows nothing of BDS, keys, files or callers: all that a key holds besides its seeds
// is a choice of nodes, and a job names the ones that are wanted.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "kernels/core/tree_input.h"
#include "schemes/core/tree.h"
#include "schemes/scheme.h"

namespace keygrove {

void FillTreeInput(const TreeSpec& spec, TreeInput& input);
void MoveTreeInput(const LeafAddress& address, TreeInput& input);

// In a hypertree's signature, a leaf of each layer signs the root of the tree below it.
struct RootSigning {
  LeafIndex leaf = 0;
  const TreeInput* below = nullptr;
};

struct SubtreeJob {
  const TreeInput* tree = nullptr;
  NodeId root;
  std::vector<NodeId> wanted;      // Each within `root`.
  const TreeSpec* spec = nullptr;  // Needed only where HasFlatSeeds is false.
  // An offer, which a back end may take if the next job is the whole of that tree.
  std::optional<RootSigning> signing = std::nullopt;
};

struct SubtreeResult {
  Node root;
  std::vector<Node> wanted;  // In the job's order.
  // NOLINTNEXTLINE(readability-redundant-member-init): so that an initializer may leave it out.
  Bytes one_time_signature = {};  // The chains' values, if it took the job's `signing`.
};

// Takes what the job wants of `row`, which has all its nodes on `level`.
void PickFromRow(const SubtreeJob& job, uint32_t level, absl::Span<const Node> row,
                 SubtreeResult& result);

// What a back end answers when it is asked for leaves that it does not know.
inline absl::Status NoKernel() {
  return absl::UnimplementedError("it has no kernel for this kind of leaf");
}

struct BatchShape {
  uint32_t lanes = 0;       // Leaves computed at once; zero if it has no kernel for them.
  uint32_t max_leaves = 0;  // The most that one call takes.

  // It is faster on so many jobs in a row that name the same subtree of different keys. One if it
  // gains nothing from that.
  int keys_abreast = 1;
};

// Whether the first `keys` jobs name one subtree at one address, in different keys.
bool StartAbreast(absl::Span<const SubtreeJob> jobs, size_t keys);

// For HasSeedPerLeaf: those of the job's leaves, joined.
SecretBytes LeafSeedsOf(const SubtreeJob& job);

// Thread-safe.
class Backend {
 public:
  virtual ~Backend() = default;

  // Aborted means a passing error, such as a card that another program has filled.
  virtual absl::StatusOr<BatchShape> ShapeFor(const LeafParams& params) = 0;

  // The jobs may come from different trees and differ in height. Returns a result for each, and
  // keeps no secret. Any error but NoKernel means that the device is no longer fit for use.
  virtual absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                             absl::Span<const SubtreeJob> jobs) = 0;

  // Times a bare loop of chained hashes for some milliseconds, and returns its compressions a
  // second: for one thread of a CPU, or for a whole card. No single tree can be faster.
  virtual absl::StatusOr<double> MeasureCeiling(const LeafParams& /*params*/) {
    return absl::UnimplementedError("it has no way to measure its ceiling");
  }

  // A back end may have several kernels for the leaves of keys that go alone, or abreast, of which
  // only a race can tell the fastest. It starts on number 0. A change may change its shape. These
  // two may be called only after ShapeFor has succeeded.
  virtual uint32_t CountVariants(const LeafParams& /*params*/, bool /*abreast*/) { return 1; }
  virtual void UseVariant(const LeafParams& /*params*/, bool /*abreast*/, uint32_t /*variant*/) {}

  // Makes calls that wait for a driver end soon, and all later ones at once.
  virtual void Interrupt() {}
};

struct BackendOffer {
  std::string name;
  absl::StatusOr<std::unique_ptr<Backend>> backend;  // An error says why it cannot run here.
  std::string description = "";                      // For a card: its model.
  int workers = 1;                                   // For a card: the calls that it overlaps.
  std::string outrun_by = "";  // One that is always faster, which saves measuring this one.
  std::string identity = "";   // For a card: what tells it from all others, in any numbering.
};

}  // namespace keygrove
