#include "schemes/params.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "schemes/status_macros.h"

namespace keygrove {
namespace {

struct Family {
  std::string_view name;
  HashFunction hash;
  int n;
};

// Both in the order of their type codes: RFC 8391 section 5.3, RFC 8554 sections 4.1 and 5.1,
// SP 800-208 sections 4 and 5.
constexpr Family kXmssFamilies[] = {
    {"SHA2", HashFunction::kSha256, 32},       {"SHA2", HashFunction::kSha512, 64},
    {"SHAKE", HashFunction::kShake128, 32},    {"SHAKE", HashFunction::kShake256, 64},
    {"SHA2", HashFunction::kSha256, 24},       {"SHAKE256", HashFunction::kShake256, 32},
    {"SHAKE256", HashFunction::kShake256, 24},
};
constexpr Family kLmsFamilies[] = {
    {"SHA256", HashFunction::kSha256, 32},
    {"SHA256", HashFunction::kSha256, 24},
    {"SHAKE", HashFunction::kShake256, 32},
    {"SHAKE", HashFunction::kShake256, 24},
};

// RFC 8391 section 3.1.1 and RFC 8554 appendix B: message digits, then checksum digits.
LeafParams MakeLeafParams(Scheme scheme, const Family& family, int log_w) {
  const int digits = 8 * family.n / log_w;
  const int checksum_bits = std::bit_width(static_cast<unsigned>(digits * ((1 << log_w) - 1)));
  return {scheme, family.hash, family.n, log_w, digits + (checksum_bits + log_w - 1) / log_w};
}

void AddXmssSets(std::vector<ParameterSet>& sets) {
  uint32_t oid = 1;
  for (const Family& family : kXmssFamilies) {
    for (const int height : {10, 16, 20}) {
      sets.push_back({absl::StrCat("XMSS-", family.name, "_", height, "_", 8 * family.n),
                      {{MakeLeafParams(Scheme::kXmss, family, 4), height, oid++}}});
    }
  }
}

// RFC 8391, section 5.4.
void AddXmssMtSets(std::vector<ParameterSet>& sets) {
  constexpr std::pair<int, int> kShapes[] = {{20, 2}, {20, 4}, {40, 2}, {40, 4},
                                             {40, 8}, {60, 3}, {60, 6}, {60, 12}};
  uint32_t oid = 1;
  for (const Family& family : kXmssFamilies) {
    for (const auto& [height, layers] : kShapes) {
      const TreeParams tree = {MakeLeafParams(Scheme::kXmss, family, 4), height / layers, oid++};
      sets.push_back(
          {absl::StrCat("XMSSMT-", family.name, "_", height, "/", layers, "_", 8 * family.n),
           std::vector(layers, tree)});
    }
  }
}

void AddLmsSets(std::vector<ParameterSet>& sets) {
  uint32_t lms_type = 5;
  uint32_t first_ots_type = 1;
  for (const Family& family : kLmsFamilies) {
    for (const int height : {5, 10, 15, 20, 25}) {
      uint32_t ots_type = first_ots_type;
      for (const int log_w : {1, 2, 4, 8}) {
        sets.push_back(
            {absl::StrCat("LMS_", family.name, "_M", family.n, "_H", height, "/LMOTS_", family.name,
                          "_N", family.n, "_W", log_w),
             {{MakeLeafParams(Scheme::kLms, family, log_w), height, lms_type, ots_type++}}});
      }
      ++lms_type;
    }
    first_ots_type += 4;
  }
}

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

std::string NearestNames(std::string_view name) {
  const std::string wanted = absl::AsciiStrToUpper(name);
  std::vector<std::pair<size_t, std::string_view>> ranked;
  for (const ParameterSet& set : AllParameterSets()) {
    // People often leave out the second half of an LMS name.
    const std::string_view first_half =
        std::string_view(set.name).substr(0, set.name.find("/LMOTS"));
    ranked.emplace_back(std::min(EditDistance(wanted, set.name), EditDistance(wanted, first_half)),
                        set.name);
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
  ranked.resize(4);
  return absl::StrJoin(ranked, ", ",
                       [](std::string* out, const auto& entry) { out->append(entry.second); });
}

absl::StatusOr<ParameterSet> FindInCatalogue(std::string_view name) {
  name = absl::StripAsciiWhitespace(name);
  for (const ParameterSet& set : AllParameterSets()) {
    if (absl::EqualsIgnoreCase(set.name, name)) return set;
  }
  constexpr size_t kLongestEcho = 80;
  name = name.substr(0, kLongestEcho);
  return absl::InvalidArgumentError(absl::StrCat("unknown parameter set \"", absl::CHexEscape(name),
                                                 "\"; the nearest are ", NearestNames(name),
                                                 " (`keygrove params` lists all)"));
}

}  // namespace

const std::vector<ParameterSet>& AllParameterSets() {
  static const auto* const kSets = [] {
    auto* sets = new std::vector<ParameterSet>;
    AddXmssSets(*sets);
    AddXmssMtSets(*sets);
    AddLmsSets(*sets);
    return sets;
  }();
  return *kSets;
}

absl::StatusOr<ParameterSet> FindParameterSet(std::string_view name) {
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
    if (leaf.scheme != Scheme::kLms) {
      return absl::InvalidArgumentError(
          absl::StrCat("only LMS sets can be joined by commas, and ", level.name, " is none"));
    }
    absl::StrAppend(&hss.name, hss.levels.empty() ? "" : ",", level.name);
    hss.levels.push_back(level.top());
    if (leaf.hash != hss.top().leaf.hash || leaf.n != hss.top().leaf.n) {
      return absl::InvalidArgumentError(absl::StrCat(
          "all levels of an HSS key share one hash and n, but ", level.name, " has others"));
    }
  }
  return hss;
}

const ParameterSet* FindLmsTypes(uint32_t lms_type, uint32_t ots_type) {
  for (const ParameterSet& set : AllParameterSets()) {
    const TreeParams& tree = set.top();
    if (tree.leaf.scheme == Scheme::kLms && tree.tree_type == lms_type &&
        tree.ots_type == ots_type) {
      return &set;
    }
  }
  return nullptr;
}

std::vector<LeafParams> AllLeafParams() {
  std::set<LeafParams> distinct;
  for (const ParameterSet& set : AllParameterSets()) {
    LeafParams leaf = set.top().leaf;
    distinct.insert(leaf);
    leaf.derivation = Derivation::kLeafSeed;
    if (leaf.scheme == Scheme::kXmss && leaf.n != 24) distinct.insert(leaf);
  }
  return {distinct.begin(), distinct.end()};
}

int ParameterSet::HeightFrom(size_t level) const {
  int height = 0;
  for (; level < levels.size(); ++level) height += levels[level].height;
  return height;
}

std::vector<LeafIndex> LeavesAt(const ParameterSet& params, const SignatureIndex& index) {
  std::vector<LeafIndex> leaves(params.levels.size());
  for (size_t level = 0; level < leaves.size(); ++level) {
    leaves[level] =
        (index >> params.HeightFrom(level + 1)).Low64() % LeavesUnder(RootOf(params.levels[level]));
  }
  return leaves;
}

SignatureIndex StartOfFollowingTree(const ParameterSet& params, size_t level,
                                    const SignatureIndex& index) {
  const int height = params.HeightFrom(level);
  return ((index >> height) + 1) << height;
}

}  // namespace keygrove
