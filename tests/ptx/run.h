// Runs one thread of a kernel's PTX on the CPU, as the PTX manual defines each instruction.
#pragma once

#include "kernels/cuda/launch.h"
#include "tests/ptx/program.h"

namespace keygrove::ptx {

// All warps use one shared memory, so only one launch may run at a time.
void RunThread(const Function& kernel, const LaunchArgs& args, GridPoint point);

}  // namespace keygrove::ptx
