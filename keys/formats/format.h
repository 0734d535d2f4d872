// The formats of private keys: Keygrove's own, and those that other tools load.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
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

inline absl::StatusOr<FormatPlan> DefaultPlan(const ParameterSet&) { return FormatPlan(); }

struct KeyFormat {
  std::string_view tool;
  // A format names its schemes, so that a new scheme is refused until the format has learnt it.
  std::initializer_list<Scheme> schemes;
  // Only for Plan, which gives it only listed sets of those schemes.
  absl::StatusOr<FormatPlan> (*plan_for)(const ParameterSet& params);
  // The files of a new key that was made to the plan.
  std::vector<SecretBytes> (*encode)(const PrivateKey& key, absl::Span<const NodeMap> extra_nodes);

  // InvalidArgument, with the reason, for a set that the tool cannot hold or gets wrong.
  absl::StatusOr<FormatPlan> Plan(const ParameterSet& params) const;
};

std::vector<std::string> FormatNames();
absl::StatusOr<const KeyFormat*> FindFormat(std::string_view name);

// The suffix of each of a key's private files. `sectors` is zero for a key that is not in sectors.
std::vector<std::string> SuffixesOf(const FormatPlan& plan, uint32_t sectors);

extern const KeyFormat kXmssReferenceFormat;
extern const KeyFormat kFastXmssReferenceFormat;
extern const KeyFormat kHashSigsFormat;
extern const KeyFormat kBouncyCastleFormat;
extern const KeyFormat kWolfSslFormat;
extern const KeyFormat kWolfSslLmsStateFormat;
extern const KeyFormat kWolfBootFormat;
extern const KeyFormat kBotanFormat;
extern const KeyFormat kPkcs8Format;
extern const KeyFormat kPrehashPkcs8Format;

}  // namespace keygrove
