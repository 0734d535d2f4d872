// K2SN-MSS on the SWIFFT kernels. A lane is one hash, since a leaf has hundreds that need not wait.
#pragma once

#include "kernels/core/backend.h"
#include "kernels/lanes/lane_kernel.h"
#include "schemes/k2sn/one_time_key.h"

namespace keygrove {

// The caller wipes the kernel's stack after whatever takes secrets.
K2snTree K2snTreeOnLanes(const LaneKernel& kernel, const TreeSpec& tree);

SubtreeResult ComputeK2snSubtree(const LaneKernel& kernel, const SubtreeJob& job);

// The SWIFFTs a second of the kernel alone.
double MeasureSwiffts(const LaneKernel& kernel);

}  // namespace keygrove
