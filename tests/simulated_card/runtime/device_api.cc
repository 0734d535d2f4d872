// The runtime's calls that find cards, describe them and report errors.
#include <cuda_runtime_api.h>

#include "absl/strings/str_cat.h"
#include "tests/simulated_card/interpreter/stop.h"
#include "tests/simulated_card/runtime/calls.h"

namespace keygrove::simulated {
namespace {

// Makes no context.
cudaError_t OnCardNumbered(int number, absl::FunctionRef<cudaError_t(Card&)> call) {
  return OnMachine([&](Machine& machine) {
    Card* card = machine.CardNumbered(number);
    return card == nullptr ? cudaErrorInvalidDevice : call(*card);
  });
}

}  // namespace

extern "C" {

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return OnMachine([&](Machine& machine) {
    *count = machine.CountCards();
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  return OnCardNumbered(device, [&](Card& card) {
    *prop = card.properties();
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  return OnCardNumbered(device, [&](Card& card) {
    if (attr != cudaDevAttrMultiProcessorCount) {
      Stop(absl::StrCat("the attribute ", attr, " is not simulated"));
    }
    *value = card.properties().multiProcessorCount;
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int device) {
  return OnCardNumbered(device, [&](Card& card) {
    const cudaError_t error = card.Open();
    if (error == cudaSuccess) Machine::SetCurrentCard(device);
    return error;
  });
}

cudaError_t cudaGetLastError() { return TakeLastError(); }

// In the real runtime's words.
const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "no error";
    case cudaErrorInvalidValue:
      return "invalid argument";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorCudartUnloading:
      return "driver shutting down";
    case cudaErrorInvalidConfiguration:
      return "invalid configuration argument";
    case cudaErrorDevicesUnavailable:
      return "CUDA-capable device(s) is/are busy or unavailable";
    case cudaErrorInvalidDeviceFunction:
      return "invalid device function";
    case cudaErrorNoDevice:
      return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice:
      return "invalid device ordinal";
    case cudaErrorInvalidResourceHandle:
      return "invalid resource handle";
    case cudaErrorNotReady:
      return "device not ready";
    case cudaErrorIllegalAddress:
      return "an illegal memory access was encountered";
    case cudaErrorLaunchOutOfResources:
      return "too many resources requested for launch";
    case cudaErrorSystemNotReady:
      return "system not yet initialized";
    default:
      return "unrecognized error code";
  }
}

}  // extern "C"

}  // namespace keygrove::simulated
