// The formats of private keys: Keygrove's own, and those that other tools load.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/key.h"

namespace keygrove {

inline constexpr std::string_view kOwnFormat = "keygrove";

// What a format needs from the engine, besides a new key's state with the default K.
struct FormatPlan {
  Derivation derivation = Derivation::kStandard;
  bool top_tree_only = false;
  std::vector<std::vector<NodeId>> extra_nodes;  // For each level.
  std::vector<std::string> suffixes = {".key"};  // One for each private file.
  std::string caveat;                            // Where the tool will rebuild trees all the same.
};

class KeyFormat {
 public:
  // A format names its schemes, so that a new scheme is refused until the format has learnt it.
  KeyFormat(std::string_view tool, std::vector<Scheme> schemes)
      : tool_(tool), schemes_(std::move(schemes)) {}
  virtual ~KeyFormat() = default;

  // InvalidArgument, with the reason, for a set that the tool cannot hold or gets wrong.
  absl::StatusOr<FormatPlan> Plan(const ParameterSet& params) const;

  // The files of a new key that was made to the plan.
  virtual std::vector<SecretBytes> Encode(const PrivateKey& key,
                                          absl::Span<const NodeMap> extra_nodes) const = 0;

 private:
  // Gets only listed sets of the format's schemes.
  virtual absl::StatusOr<FormatPlan> PlanFor(const ParameterSet& params) const = 0;

  std::string_view tool_;
  std::vector<Scheme> schemes_;
};

std::vector<std::string> FormatNames();
absl::StatusOr<const KeyFormat*> FindFormat(std::string_view name);

// The suffix of each of a key's private files. `sectors` is zero for a key that is not in sectors.
std::vector<std::string> SuffixesOf(const FormatPlan& plan, uint32_t sectors);

const KeyFormat& XmssReferenceFormat(bool fast);
const KeyFormat& HashSigsFormat();
const KeyFormat& BouncyCastleFormat();
const KeyFormat& WolfSslFormat();
const KeyFormat& WolfSslLmsStateFormat();
const KeyFormat& WolfBootFormat();
const KeyFormat& BotanFormat();
const KeyFormat& Pkcs8Format();

}  // namespace keygrove
