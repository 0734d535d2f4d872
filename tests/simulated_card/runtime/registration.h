// The hooks through which nvcc's code registers its kernels before main, and signs off at exit.
#pragma once

#include <map>
#include <string>

namespace keygrove::simulated {

// Each kernel's symbol, by the address of its stub on the host.
const std::map<const void*, std::string>& RegisteredKernels();

}  // namespace keygrove::simulated
