// How a scheme's keys keep their state. The plan, the key file and the signer do all that depends
// on it through this interface, and never ask which kind they have.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/key.h"
#include "schemes/slhdsa/message.h"

namespace keygrove {

struct SigningOptions {
  // These four are for SLH-DSA. Any other key refuses the first and the third, and ignores the
  // others.
  MessageOptions message;
  bool deterministic = false;  // Otherwise fresh randomness goes into each signature.
  std::string backend = "cpu";
  // Without it, one flipped bit can make a one-time key sign a second value.
  bool computes_twice = true;

  int threads = 0;  // The most that a signature may use; zero for all.

  // With several, an XMSS key tries that many randomizers to make verifying faster, and a WOTS-BR
  // key that many counters.
  uint32_t trials = 1;

  // For a key that a server holds: the same id and message get the same signature again.
  std::string request_id = "";
};

struct SubtreeRequest {
  const TreeSpec& tree;
  NodeId root;
  // NOLINTNEXTLINE(readability-redundant-member-init): so that an initializer may leave it out.
  absl::Span<const NodeId> wanted = {};  // Each within `root`.
  bool twice = false;
};

// Gives the root and the wanted nodes. Internal if two computations differ.
using SubtreeComputer = std::function<absl::StatusOr<NodeMap>(const SubtreeRequest&)>;

// What computes for a signer. Whole trees are the engine's work, which lies above the schemes.
class SigningTools {
 public:
  virtual ~SigningTools() = default;

  virtual const Hasher& hasher() const = 0;
  virtual LoopRunner OnThreads(int most) const = 0;

  // It may hold threads until it is destroyed.
  virtual SubtreeComputer ForSubtrees() const = 0;

  // The verified signatures of messages that have chosen their own leaves.
  virtual absl::StatusOr<std::vector<Bytes>> SignDigests(const PrivateKey& key,
                                                         std::vector<MessageDigest> digests,
                                                         const SigningOptions& options) const = 0;
};

class KeyState {
 public:
  virtual ~KeyState() = default;

  // ---- Making a key.

  // InvalidArgument, with the reason, if the key cannot be made that way.
  virtual absl::Status CheckCanMake(const ParameterSet& params, std::optional<int> bds_k) const = 0;
  virtual absl::Status CheckHasSectors(const ParameterSet& params) const = 0;

  // The key holds nodes of one tree on each of so many levels, from the top down.
  virtual size_t LevelsHeld(const ParameterSet& params) const = 0;
  // Those of a tree in which the key starts at `leaf`.
  virtual std::vector<NodeId> NodesHeld(const ParameterSet& params, size_t level, int bds_k,
                                        LeafIndex leaf) const = 0;

  // Whether the key can also keep the rows of node_row.h, with which it outlives a wrong leaf.
  virtual bool CanKeepRows() const { return false; }

  // The tree of a new key that lies below the leaves of `route`.
  virtual TreeSpec NewTree(const ParameterSet& params, const SecretBytes& seeds,
                           absl::Span<const LeafIndex> route) const {
    return std::move(TreesAt(params, seeds, route).back());
  }
  // The same tree, fit to be split into subtrees, and the most memory that this adds for a leaf.
  virtual TreeSpec ForSplitting(TreeSpec tree) const { return tree; }
  virtual uint64_t BytesPerSplitLeaf() const { return 0; }

  // Completes a new key, whose `levels` have just the nodes of NodesHeld and any rows. Errors are
  // DataLoss.
  virtual absl::Status Start(const Hasher& hasher, PrivateKey& key) const = 0;
  // Gives such a key the size that Start would, with no hashing and no meaning.
  virtual void StartBlank(PrivateKey& key) const = 0;

  // ---- Storing it.

  // The oldest version of the key file that can hold it.
  virtual uint32_t FileVersion(const PrivateKey& key) const = 0;
  // InvalidArgument, with the cause, for what a whole key cannot have. The first needs no seeds.
  virtual absl::Status CheckNodes(const PrivateKey& key) const = 0;
  virtual absl::Status CheckSeeds(const PrivateKey& key) const;
  // Whether signing replaces the seeds. The stored ones must then follow at once.
  virtual bool SeedsMoveOn() const { return false; }

  // ---- Signing with it. After an Internal error the key must be read again.

  virtual absl::Status CheckOptions(const SigningOptions& options) const = 0;
  // Whether a message of over kLongestMessageReadOnce is read twice.
  virtual bool RereadsMessages(const MessageOptions& /*options*/) const { return false; }
  // How many messages Sign should get at most, if no signature is to wait for minutes.
  virtual size_t MostAtOnce(const ParameterSet& /*params*/) const { return 1; }

  // Signs the first of the messages, or as many more as it can side by side. Each signature has
  // been verified. A key that counts its signatures moves on by as many indexes; no other is
  // changed. Before that it may skip indexes that a fault has made useless, even if it then fails.
  virtual absl::StatusOr<std::vector<Bytes>> Sign(const SigningTools& tools, PrivateKey& key,
                                                  absl::Span<const MessageSource> messages,
                                                  const SigningOptions& options) const = 0;

  // Whether the signature, of whatever message, has a path in this key's top tree. The key must not
  // be exhausted.
  virtual bool LooksLikeOwn(const PrivateKey& key, const Signature& signature) const = 0;

  // `index` lies within the key's range or at its end. The key may go further, as in Sign, and so
  // may be past `index` already. It then stays where it is.
  virtual absl::Status MoveForward(const SigningTools& tools, PrivateKey& key,
                                   const SignatureIndex& index) const = 0;
};

// Ends the program for an unknown scheme.
const KeyState& StateOf(const ParameterSet& params);

}  // namespace keygrove
