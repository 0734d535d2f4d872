#include "schemes/lms/sets.h"

#include <string_view>

#include "absl/strings/str_cat.h"

namespace keygrove {
namespace {

struct LmsFamily {
  std::string_view name;
  HashFunction hash;
  int n;
};

// In the order of their type codes: RFC 8554 sections 4.1 and 5.1, SP 800-208 section 4.
constexpr LmsFamily kLmsFamilies[] = {
    {"SHA256", HashFunction::kSha256, 32},
    {"SHA256", HashFunction::kSha256, 24},
    {"SHAKE", HashFunction::kShake256, 32},
    {"SHAKE", HashFunction::kShake256, 24},
};

std::vector<ParameterSet> ListLmsSets() {
  std::vector<ParameterSet> sets;
  uint32_t lms_type = 5;
  uint32_t first_ots_type = 1;
  for (const LmsFamily& family : kLmsFamilies) {
    for (const int height : {5, 10, 15, 20, 25}) {
      uint32_t ots_type = first_ots_type;
      for (const int log_w : {1, 2, 4, 8}) {
        sets.push_back({absl::StrCat("LMS_", family.name, "_M", family.n, "_H", height, "/LMOTS_",
                                     family.name, "_N", family.n, "_W", log_w),
                        {{WinternitzLeaf(Scheme::kLms, family.hash, family.n, log_w), height,
                          lms_type, ots_type++}}});
      }
      ++lms_type;
    }
    first_ots_type += 4;
  }
  return sets;
}

}  // namespace

const std::vector<ParameterSet>& LmsSets() {
  static const auto* const kSets = new std::vector<ParameterSet>(ListLmsSets());
  return *kSets;
}

const ParameterSet* FindLmsTypes(uint32_t lms_type, uint32_t ots_type) {
  for (const ParameterSet& set : LmsSets()) {
    if (set.top().tree_type == lms_type && set.top().ots_type == ots_type) return &set;
  }
  return nullptr;
}

}  // namespace keygrove
