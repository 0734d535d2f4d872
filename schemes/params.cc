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
                      {MakeLeafParams(Scheme::kXmss, family, 4), height, oid++}});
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
             {MakeLeafParams(Scheme::kLms, family, log_w), height, lms_type, ots_type++}});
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
    const std::string_view first_half = std::string_view(set.name).substr(0, set.name.find('/'));
    ranked.emplace_back(std::min(EditDistance(wanted, set.name), EditDistance(wanted, first_half)),
                        set.name);
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
  ranked.resize(4);
  return absl::StrJoin(ranked, ", ",
                       [](std::string* out, const auto& entry) { out->append(entry.second); });
}

}  // namespace

const std::vector<ParameterSet>& AllParameterSets() {
  static const auto* const kSets = [] {
    auto* sets = new std::vector<ParameterSet>;
    AddXmssSets(*sets);
    AddLmsSets(*sets);
    return sets;
  }();
  return *kSets;
}

absl::StatusOr<ParameterSet> FindParameterSet(std::string_view name) {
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

std::vector<LeafParams> AllLeafParams() {
  std::set<LeafParams> distinct;
  for (const ParameterSet& set : AllParameterSets()) distinct.insert(set.tree.leaf);
  return {distinct.begin(), distinct.end()};
}

}  // namespace keygrove
