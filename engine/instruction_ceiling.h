// The most that a core's AVX-512 units can do for LMS with SHA-256, whatever the kernel.
#pragma once

#include <string_view>

#include "schemes/core/tree.h"

namespace keygrove {

// Whether that back end's chain steps for this leaf are the ones that were counted.
bool HasInstructionCeiling(std::string_view backend, const LeafParams& params);

// Runs as many operations on 512 bits as some chain steps have, in about the same mix, and returns
// the number of those steps. None waits for another, or for memory. The CPU must have AVX-512.
double RunBareVectorOperations();

}  // namespace keygrove
