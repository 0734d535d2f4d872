#include "schemes/xmss/sets.h"

#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace keygrove {
namespace {

struct XmssFamily {
  std::string_view name;
  HashFunction hash;
  int n;
};

// In the order of their identifiers: RFC 8391 section 5.3, SP 800-208 section 5.
constexpr XmssFamily kXmssFamilies[] = {
    {"SHA2", HashFunction::kSha256, 32},       {"SHA2", HashFunction::kSha512, 64},
    {"SHAKE", HashFunction::kShake128, 32},    {"SHAKE", HashFunction::kShake256, 64},
    {"SHA2", HashFunction::kSha256, 24},       {"SHAKE256", HashFunction::kShake256, 32},
    {"SHAKE256", HashFunction::kShake256, 24},
};

void AddXmssSets(std::vector<ParameterSet>& sets) {
  uint32_t oid = 1;
  for (const XmssFamily& family : kXmssFamilies) {
    for (const int height : {10, 16, 20}) {
      sets.push_back({absl::StrCat("XMSS-", family.name, "_", height, "_", 8 * family.n),
                      {{WinternitzLeaf(Scheme::kXmss, family.hash, family.n, 4), height, oid++}}});
    }
  }
}

// RFC 8391, section 5.4.
void AddXmssMtSets(std::vector<ParameterSet>& sets) {
  constexpr std::pair<int, int> kShapes[] = {{20, 2}, {20, 4}, {40, 2}, {40, 4},
                                             {40, 8}, {60, 3}, {60, 6}, {60, 12}};
  uint32_t oid = 1;
  for (const XmssFamily& family : kXmssFamilies) {
    for (const auto& [height, layers] : kShapes) {
      const TreeParams tree = {WinternitzLeaf(Scheme::kXmss, family.hash, family.n, 4),
                               height / layers, oid++};
      sets.push_back(
          {absl::StrCat("XMSSMT-", family.name, "_", height, "/", layers, "_", 8 * family.n),
           std::vector(layers, tree)});
    }
  }
}

}  // namespace

const std::vector<ParameterSet>& XmssSets() {
  static const auto* const kSets = [] {
    auto* sets = new std::vector<ParameterSet>;
    AddXmssSets(*sets);
    AddXmssMtSets(*sets);
    return sets;
  }();
  return *kSets;
}

}  // namespace keygrove
