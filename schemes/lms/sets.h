// The parameter sets of LMS. An HSS set joins several of them.
#pragma once

#include <cstdint>
#include <vector>

#include "schemes/core/parameter_set.h"

namespace keygrove {

inline constexpr size_t kMaxHssLevels = 8;

// The 80 pairs of LMS and LM-OTS.
const std::vector<ParameterSet>& LmsSets();

// Null for codes that name no set.
const ParameterSet* FindLmsTypes(uint32_t lms_type, uint32_t ots_type);

}  // namespace keygrove
