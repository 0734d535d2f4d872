#include "schemes/params.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/cause.h"
#include "base/status_macros.h"
#include "schemes/other_names.h"
#include "schemes/slhdsa/prehash.h"
#include "schemes/table.h"

namespace keygrove {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

std::string NearestNames(std::string_view unknown) {
  const std::string wanted = absl::AsciiStrToUpper(unknown);
  std::vector<std::pair<size_t, std::string_view>> ranked;
  std::vector<ParameterSet> sets = AllParameterSets();
  // Only a name that already starts like an experimental one is led to it.
  constexpr size_t kTellingLetters = 7;
  std::ranges::copy_if(ExperimentalSets(), std::back_inserter(sets), [&](const ParameterSet& set) {
    return absl::StartsWithIgnoreCase(wanted, set.name.substr(0, kTellingLetters));
  });
  for (const ParameterSet& set : sets) {
    // People often leave out the second half of an LMS name.
    const std::string name = absl::AsciiStrToUpper(set.name);
    const std::string_view first_half = std::string_view(name).substr(0, name.find("/LMOTS"));
    ranked.emplace_back(std::min(EditDistance(wanted, name), EditDistance(wanted, first_half)),
                        set.name);
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
  ranked.resize(4);
  return absl::StrJoin(ranked, ", ",
                       [](std::string* out, const auto& entry) { out->append(entry.second); });
}

absl::Status CheckCpuRuns(const SchemeRow& row) {
  return row.check_cpu == nullptr ? absl::OkStatus() : row.check_cpu();
}

std::vector<ParameterSet> SetsOfRows(bool experimental) {
  std::vector<ParameterSet> sets;
  for (const SchemeRow& row : SchemeTable()) {
    if (row.is_experimental == experimental) std::ranges::copy(*row.sets, std::back_inserter(sets));
  }
  return sets;
}

std::vector<LeafParams> LeafKindsOf(const std::vector<ParameterSet>& sets) {
  std::set<LeafParams> distinct;
  for (const ParameterSet& set : sets) {
    LeafParams leaf = set.top().leaf;
    distinct.insert(leaf);
    if (set.stateless) distinct.insert(set.stateless->fors.leaf);
    leaf.derivation = Derivation::kLeafSeed;
    const auto has_leaf_seeds = RowOf(leaf.scheme).has_leaf_seeds;
    if (has_leaf_seeds != nullptr && has_leaf_seeds(leaf)) distinct.insert(leaf);
  }
  return {distinct.begin(), distinct.end()};
}

std::optional<absl::StatusOr<ParameterSet>> FindExperimental(std::string_view name) {
  const std::string upper = absl::AsciiStrToUpper(absl::StripAsciiWhitespace(name));
  for (const SchemeRow& row : SchemeTable()) {
    if (row.family != nullptr) {
      if (auto found = row.family->named(upper)) return found;
    } else if (row.is_experimental) {
      for (const ParameterSet& set : *row.sets) {
        if (!absl::EqualsIgnoreCase(set.name, upper)) continue;
        const absl::Status runs = CheckCpuRuns(row);
        return runs.ok() ? absl::StatusOr<ParameterSet>(set) : runs;
      }
    }
  }
  return std::nullopt;
}

absl::StatusOr<ParameterSet> FindInCatalogue(std::string_view name) {
  name = absl::StripAsciiWhitespace(name);
  for (const ParameterSet& set : AllParameterSets()) {
    if (absl::EqualsIgnoreCase(set.name, name)) return set;
  }
  if (const PrehashedSet* pair = FindPrehashedSet(name)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "name the set ", pair->set->name, "; the rest of ", pair->name, " is the pre-hash ",
        pair->hash->standard_name, ", which is chosen when the key signs or is published"));
  }
  constexpr size_t kLongestEcho = 80;
  name = name.substr(0, kLongestEcho);
  return absl::InvalidArgumentError(absl::StrCat("unknown parameter set \"", absl::CHexEscape(name),
                                                 "\"; the nearest are ", NearestNames(name),
                                                 " (`keygrove params` lists all)"));
}

}  // namespace

const std::vector<ParameterSet>& AllParameterSets() {
  static const auto* const kSets = new std::vector(SetsOfRows(/*experimental=*/false));
  return *kSets;
}

const std::vector<ParameterSet>& ExperimentalSets() {
  static const auto* const kSets = new std::vector(SetsOfRows(/*experimental=*/true));
  return *kSets;
}

bool IsExperimentalName(std::string_view name) { return FindExperimental(name).has_value(); }

absl::Status CheckNotExperimental(const ParameterSet& params, bool is_wanted) {
  if (is_wanted || !RowOf(params).is_experimental) return absl::OkStatus();
  return WithCause(
      absl::InvalidArgumentError(absl::StrCat(
          params.name, " is experimental, and no standard has it, so it is made only on request")),
      Cause::kExperimental);
}

absl::StatusOr<ParameterSet> FindParameterSet(std::string_view name) {
  if (auto experimental = FindExperimental(name)) return *std::move(experimental);
  const std::optional<std::string> translated = TranslateOtherName(name);
  if (translated.has_value()) name = *translated;
  const std::vector<std::string_view> parts = absl::StrSplit(name, ',');
  if (parts.size() == 1) return FindInCatalogue(name);
  if (parts.size() > kMaxHssLevels) {
    return absl::InvalidArgumentError(
        absl::StrCat("HSS has up to ", kMaxHssLevels, " levels, not ", parts.size()));
  }
  ParameterSet hss;
  for (const std::string_view part : parts) {
    KG_ASSIGN_OR_RETURN(const ParameterSet level, FindInCatalogue(part));
    const LeafParams& leaf = level.top().leaf;
    if (RowOf(leaf.scheme).joined_levels < parts.size()) {
      return absl::InvalidArgumentError(
          absl::StrCat("only LMS sets can be joined by commas, and ", level.name, " is none"));
    }
    absl::StrAppend(&hss.name, hss.levels.empty() ? "" : ",", level.name);
    hss.levels.push_back(level.top());
    if (leaf.scheme != hss.top().leaf.scheme || leaf.hash != hss.top().leaf.hash ||
        leaf.n != hss.top().leaf.n) {
      return absl::InvalidArgumentError(absl::StrCat(
          "all levels of an HSS key share one hash and n, but ", level.name, " has others"));
    }
  }
  return hss;
}

std::vector<LeafParams> AllLeafParams() { return LeafKindsOf(AllParameterSets()); }

std::vector<LeafParams> ExperimentalLeafParams() { return LeafKindsOf(ExperimentalSets()); }

absl::Status CheckLeafKind(const LeafParams& leaf) {
  static const auto* const kStandard = new std::vector(AllLeafParams());
  if (std::ranges::binary_search(*kStandard, leaf)) return absl::OkStatus();
  static const auto* const kOthers = new std::vector(ExperimentalLeafParams());
  if (std::ranges::binary_search(*kOthers, leaf)) return CheckCpuRuns(RowOf(leaf.scheme));
  return absl::InvalidArgumentError(
      absl::StrCat("no parameter set has such leaves: scheme ", static_cast<int>(leaf.scheme),
                   ", hash ", static_cast<int>(leaf.hash), ", n = ", leaf.n, ", ", leaf.chains,
                   " chains of ", leaf.log_w, " bits"));
}

absl::Status CheckLeafKinds(const ParameterSet& params) {
  if (params.levels.empty()) return absl::InvalidArgumentError("the parameter set has no tree");
  for (const TreeParams& tree : params.levels) KG_RETURN_IF_ERROR(CheckLeafKind(tree.leaf));
  return params.stateless ? CheckLeafKind(params.stateless->fors.leaf) : absl::OkStatus();
}

absl::Status CheckListed(const ParameterSet& params) {
  KG_RETURN_IF_ERROR(CheckLeafKinds(params));
  KG_ASSIGN_OR_RETURN(const ParameterSet listed, FindParameterSet(params.name));
  if (listed == params) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("these are not the parameters of ", listed.name));
}

}  // namespace keygrove
