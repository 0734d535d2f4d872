#include "schemes/slhdsa/sets.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace keygrove {
namespace {

struct SlhDsaShape {
  std::string_view name;
  int n;
  int layers;
  int height;  // Of one layer.
  int fors_height;
  int fors_trees;
  int log_w;
};

// FIPS 205, table 2, in the order of RFC 9909's identifiers.
constexpr SlhDsaShape kStandardShapes[] = {
    {"128s", 16, 7, 9, 12, 14, 4}, {"128f", 16, 22, 3, 6, 33, 4}, {"192s", 24, 7, 9, 14, 17, 4},
    {"192f", 24, 22, 3, 8, 33, 4}, {"256s", 32, 8, 8, 14, 22, 4}, {"256f", 32, 17, 4, 9, 35, 4},
};
constexpr uint32_t kFirstIdentifier = 20;

// SP 800-230, initial public draft.
constexpr SlhDsaShape kDraftShapes[] = {
    {"128-24", 16, 1, 22, 24, 6, 2},
    {"192-24", 24, 1, 21, 25, 9, 3},
    {"256-24", 32, 1, 21, 25, 12, 2},
};

constexpr std::pair<std::string_view, HashFunction> kSlhDsaHashes[] = {
    {"SHA2", HashFunction::kSha256}, {"SHAKE", HashFunction::kShake256}};

// A signature rebuilds the top tree's leaves under one kept node. Six levels below the root, those
// are a sixty-fourth of the tree and the nodes take 2 KiB at most. The draft's tall trees stop at
// 1,024 leaves, for 64 KiB.
constexpr int KeptLevel(int height) { return std::clamp(height - 6, 0, 10); }

ParameterSet SetOf(std::string_view family, HashFunction hash, const SlhDsaShape& shape,
                   uint32_t number, Scheme scheme = Scheme::kSlhDsa) {
  const TreeParams layer = {WinternitzLeaf(scheme, hash, shape.n, shape.log_w), shape.height,
                            number};
  return {
      absl::StrCat(scheme == Scheme::kSlhDsa ? "SLH-DSA-" : "SPHINCS+-", family, "-", shape.name),
      std::vector<TreeParams>(shape.layers, layer),
      StatelessParams{.fors = {ForsLeaf(scheme, hash, shape.n), shape.fors_height},
                      .fors_trees = shape.fors_trees,
                      .log_signatures = 64,
                      .kept_level = KeptLevel(shape.height),
                      .identifier = ""}};
}

std::vector<ParameterSet> ListSlhDsaSets() {
  std::vector<ParameterSet> sets;
  uint32_t number = kFirstIdentifier;
  for (const auto& [family, hash] : kSlhDsaHashes) {
    for (const SlhDsaShape& shape : kStandardShapes) {
      sets.push_back(SetOf(family, hash, shape, number));
      sets.back().stateless->identifier = absl::StrCat("2.16.840.1.101.3.4.3.", number++);
    }
  }
  for (const auto& [family, hash] : kSlhDsaHashes) {
    for (const SlhDsaShape& shape : kDraftShapes) {
      sets.push_back(SetOf(family, hash, shape, number++));
      sets.back().stateless->log_signatures = 24;
      sets.back().is_draft = true;
    }
  }
  return sets;
}

}  // namespace

const std::vector<ParameterSet>& SlhDsaSets() {
  static const auto* const kSets = new std::vector<ParameterSet>(ListSlhDsaSets());
  return *kSets;
}

const std::vector<ParameterSet>& HarakaSets() {
  static const auto* const kSets = new std::vector<ParameterSet>{
      SetOf("Haraka", HashFunction::kHaraka, kStandardShapes[0], 0, Scheme::kSphincs),
      SetOf("Haraka", HashFunction::kHaraka, kStandardShapes[1], 1, Scheme::kSphincs)};
  return *kSets;
}

const ParameterSet* FindSlhDsaSet(const TreeParams& top) {
  const auto& sets = top.leaf.scheme == Scheme::kSphincs ? HarakaSets() : SlhDsaSets();
  const auto set = std::ranges::find(sets, top, &ParameterSet::top);
  return set == sets.end() ? nullptr : &*set;
}

}  // namespace keygrove
