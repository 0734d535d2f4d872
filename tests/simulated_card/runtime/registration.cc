#include "tests/simulated_card/runtime/registration.h"

#include <cuda_runtime_api.h>

#include "tests/simulated_card/interpreter/stop.h"
#include "tests/simulated_card/runtime/calls.h"

namespace keygrove::simulated {
namespace {

std::map<const void*, std::string>& Registry() {
  static auto* const kRegistry = new std::map<const void*, std::string>;
  return *kRegistry;
}

[[noreturn]] void StopAtChevrons() { Stop("<<<...>>> is not simulated; use cudaLaunchKernel"); }

}  // namespace

const std::map<const void*, std::string>& RegisteredKernels() { return Registry(); }

// The toolkit declares these in crt/host_runtime.h and crt/device_functions.h.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

void** __cudaRegisterFatBinary(void* /*code*/) {
  static void* handle = nullptr;
  return &handle;
}
void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}
void __cudaUnregisterFatBinary(void** /*handle*/) { TearDown(); }

void __cudaRegisterFunction(void** /*handle*/, const char* stub, char*, const char* symbol, int,
                            uint3*, uint3*, dim3*, dim3*, int*) {
  Registry()[stub] = symbol;
}

// The cubin has the variables' values.
void __cudaRegisterVar(void**, char*, char*, const char*, int, size_t, int, int) {}

// Only a stub calls these, and nothing calls a stub.
cudaError_t __cudaGetKernel(cudaKernel_t*, const void*) { StopAtChevrons(); }
cudaError_t __cudaPopCallConfiguration(dim3*, dim3*, size_t*, void*) { StopAtChevrons(); }
cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t) {
  StopAtChevrons();
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace keygrove::simulated
