// The scheme table: the one place that lists the schemes. Nothing else may take "not this scheme"
// for "that one".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "schemes/core/set_family.h"
#include "schemes/core/wire_rules.h"

namespace keygrove {

class KeyState;

// A name by which users and certificates know a scheme's keys.
struct SchemeAlias {
  std::string_view name;                   // As WireRules::SchemeName gives it.
  const char* identifier = nullptr;        // Its object identifier, dotted; null if it has none.
  const char* older_identifier = nullptr;  // One that other tools still write.
};

struct SchemeRow {
  Scheme scheme;
  std::string_view title;  // For messages.
  std::vector<SchemeAlias> aliases;
  const std::vector<ParameterSet>* sets;
  const TreeRules* tree;
  const OtsRules* ots;
  const WireRules* wire;
  const KeyState* state;

  // How many of its sets can be joined by commas into a hypertree.
  size_t joined_levels = 1;
  // Whether a set also exists with Derivation::kLeafSeed; null if none does.
  bool (*has_leaf_seeds)(const LeafParams&) = nullptr;
  // Whether a signer may try several randomizers, as Hasher::BestTrial does.
  bool has_trials = false;

  // No standard has it. Its sets are left out of AllParameterSets, and made only on request.
  bool is_experimental = false;
  // If it has one, `sets` holds only a few of its members, with every kind of leaf among them.
  const SetFamily* family = nullptr;
  // Whether a signer searches for a counter to hash after the message, as counter_search.h has it.
  bool has_counter = false;
  // Unless null, says why this CPU cannot run even the plain rules.
  absl::Status (*check_cpu)() = nullptr;
  std::string_view warning = "";  // For whoever makes such a key.
};

absl::Span<const SchemeRow> SchemeTable();

// Ends the program for a scheme that has no row. Whatever takes a set from a caller asks
// CheckLeafKind or CheckListed first.
const SchemeRow& RowOf(Scheme scheme);

inline const SchemeRow& RowOf(const ParameterSet& params) {
  return RowOf(params.top().leaf.scheme);
}

// Every alias's name.
std::vector<std::string> SchemeNames();

}  // namespace keygrove
