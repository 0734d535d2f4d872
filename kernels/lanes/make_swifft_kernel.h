// Turns a lane type of swifft_lanes.h into a LaneKernel.
#pragma once

#include "kernels/lanes/lane_kernel.h"

namespace keygrove {

template <class Swifft>
class MakeSwifftKernel {
 public:
  static LaneKernel Get(const LeafParams& params) {
    LaneKernel kernel;
    if (params.scheme != Scheme::kK2sn || params.hash != HashFunction::kSwifft ||
        params.n != kSwifftOutputSize || params.log_w != 1 || params.chains != kKsnComponents ||
        params.derivation != Derivation::kStandard) {
      return kernel;
    }
    kernel.lanes = Swifft::kLanes;
    kernel.swiffts = &Swiffts;
    return kernel;
  }

 private:
  KG_WIPE_REGISTERS static void Swiffts(const uint8_t* key, const SwifftTask* tasks, int count) {
    const Swifft swifft(key);
    for (; count > 0; count -= Swifft::kLanes, tasks += Swifft::kLanes) {
      swifft.Run(tasks, count < Swifft::kLanes ? count : Swifft::kLanes);
    }
  }
};

}  // namespace keygrove
