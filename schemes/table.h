// The scheme table: the one place that lists the schemes. Nothing else may take "not this scheme"
// for "that one".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "schemes/core/wire_rules.h"

namespace keygrove {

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

  // How many of its sets can be joined by commas into a hypertree.
  size_t joined_levels = 1;
  // Whether a set also exists with Derivation::kLeafSeed; null if none does.
  bool (*has_leaf_seeds)(const LeafParams&) = nullptr;
  // Whether a signer may try several randomizers, as Hasher::BestTrial does.
  bool has_trials = false;
  // Whether its sets have StatelessParams, and sign and verify as stateless.h has it.
  bool is_stateless = false;
};

absl::Span<const SchemeRow> SchemeTable();

// Ends the program for a scheme that has no row. Whatever takes a set from a caller asks
// CheckLeafKind or CheckListed first.
const SchemeRow& RowOf(Scheme scheme);

// Every alias's name.
std::vector<std::string> SchemeNames();

}  // namespace keygrove
