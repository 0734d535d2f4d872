// A fresh simulated machine with the sample kernels, and short ways to call its runtime.
#pragma once

#include <cuda_runtime_api.h>

#include <numeric>
#include <vector>

#include "tests/simulated_card/interpreter/stop.h"
#include "tests/simulated_card/runtime/machine.h"
#include "tests/simulated_card/sample_kernels.h"
#include "tests/support/testing.h"

#define EXPECT_STOPS(statement, reason) \
  EXPECT_EXIT(statement, testing::ExitedWithCode(kStopExitCode), reason)

namespace keygrove::simulated {

class SampleMachine : public testing::Test {
 protected:
  static constexpr uint32_t kWords = kSampleBlockSize;
  static constexpr size_t kBytes = kWords * sizeof(uint32_t);
  static constexpr char kCode[] = "tests/simulated_card/sample_code";

  SampleMachine() { Boot(); }

  static void Restart(Fault fault, int architecture = 90) {
    Settings settings;
    settings.code = kCode;
    settings.architecture = architecture;
    settings.cards = 2;
    settings.fault = fault;
    settings.faulty_card = 0;
    Machine::Restart(settings);
  }

  // Also makes the stream and the arrays, on card 0. The host's array counts upwards from 1000.
  void Boot(Fault fault = Fault::kNone, int architecture = 90) {
    Restart(fault, architecture);
    stream_ = NewStream();
    first_ = NewArray(cudaMalloc);
    second_ = NewArray(cudaMalloc);
    host_ = NewArray(cudaMallocHost);
    std::iota(host_, host_ + kWords, 1000);
  }

  static uint32_t* NewArray(cudaError_t (*allocate)(void**, size_t)) {
    void* array = nullptr;
    CHECK_EQ(allocate(&array, kBytes), cudaSuccess);
    return static_cast<uint32_t*>(array);
  }
  static cudaStream_t NewStream() {
    cudaStream_t stream = nullptr;
    CHECK_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    return stream;
  }
  static cudaEvent_t NewEvent(unsigned int flags = cudaEventDefault) {
    cudaEvent_t event = nullptr;
    CHECK_EQ(cudaEventCreateWithFlags(&event, flags), cudaSuccess);
    return event;
  }

  cudaError_t Upload(void* to) const {
    return cudaMemcpyAsync(to, host_, kBytes, cudaMemcpyHostToDevice, stream_);
  }
  cudaError_t Download(const void* from) const {
    return cudaMemcpyAsync(host_, from, kBytes, cudaMemcpyDeviceToHost, stream_);
  }
  template <class First>
  cudaError_t Launch(const void* kernel, First first, void* second, uint32_t blocks = 1,
                     uint32_t threads = kWords) const {
    void* arguments[] = {static_cast<void*>(&first), static_cast<void*>(&second)};
    return cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments, 0, stream_);
  }

  // Gives up after far more tries than a sound card needs.
  template <class Handle>
  static cudaError_t PollUntilReady(cudaError_t (*query)(Handle), Handle handle) {
    cudaError_t state = cudaErrorNotReady;
    for (int tries = 0; tries < 100 && state == cudaErrorNotReady; ++tries) state = query(handle);
    return state;
  }
  cudaError_t Await() const { return PollUntilReady(cudaStreamQuery, stream_); }

  // What the array holds once all queued work has run.
  std::vector<uint32_t> Fetch(const uint32_t* array) const {
    CHECK_EQ(Download(array), cudaSuccess);
    CHECK_EQ(Await(), cudaSuccess);
    return {host_, host_ + kWords};
  }

  cudaStream_t stream_ = nullptr;
  uint32_t* first_ = nullptr;
  uint32_t* second_ = nullptr;
  uint32_t* host_ = nullptr;
};

}  // namespace keygrove::simulated
