// What every call into the runtime goes through. The *_api.cc files have the calls themselves.
//
// A mistake for which the runtime documents an error gets that error. One that the runtime leaves
// undefined, or allows but Keygrove never means to make, stops the process.
#pragma once

#include <cuda_runtime_api.h>

#include "absl/functional/function_ref.h"
#include "tests/simulated_card/runtime/machine.h"

namespace keygrove::simulated {

// Each starts the runtime if need be, and keeps an error for cudaGetLastError.
cudaError_t OnMachine(absl::FunctionRef<cudaError_t(Machine&)> call);
// These also make the card's context if need be, and fail if one of its kernels has crashed.
cudaError_t OnCurrentCard(absl::FunctionRef<cudaError_t(Card&)> call);
cudaError_t OnStream(cudaStream_t handle, absl::FunctionRef<cudaError_t(Card&, Stream&)> call);

// The calling thread's last error, which it then forgets.
cudaError_t TakeLastError();

// At exit. Waits for the calls of other threads, for ever if one is stuck, and fails all later
// ones.
void TearDown();

}  // namespace keygrove::simulated
