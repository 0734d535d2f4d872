// The runtime's calls for streams and events.
#include <cuda_runtime_api.h>

#include <chrono>
#include <memory>

#include "tests/simulated_card/interpreter/stop.h"
#include "tests/simulated_card/runtime/calls.h"

namespace keygrove::simulated {
namespace {

cudaError_t OnEvent(cudaEvent_t handle, absl::FunctionRef<cudaError_t(CUevent_st&)> call) {
  return OnMachine([&](Machine& machine) {
    if (handle == nullptr) return cudaErrorInvalidResourceHandle;
    const std::shared_ptr<CUevent_st> event = machine.events.Find(handle);
    if (event == nullptr) Stop("an event is used that does not exist");
    const cudaError_t health = event->card.Health();
    return health == cudaSuccess ? call(*event) : health;
  });
}

cudaError_t TimeBetween(const CUevent_st& start, const CUevent_st& end, float& milliseconds) {
  if (&start.card != &end.card || !start.keeps_time || !end.keeps_time || start.mark == nullptr ||
      end.mark == nullptr) {
    return cudaErrorInvalidResourceHandle;
  }
  if (!start.card.HasReached(*start.mark) || !end.card.HasReached(*end.mark)) {
    return cudaErrorNotReady;
  }
  milliseconds =
      std::chrono::duration<float, std::milli>(end.mark->time - start.mark->time).count();
  return cudaSuccess;
}

}  // namespace

extern "C" {

// NOLINTNEXTLINE(readability-identifier-naming): the name in the runtime's header.
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned int flags) {
  return OnCurrentCard([&](Card& card) {
    if ((flags & ~cudaStreamNonBlocking) != 0) return cudaErrorInvalidValue;
    const auto stream = std::make_shared<CUstream_st>(CUstream_st{card, card.NewStream()});
    Machine::Get().streams.Add(stream.get(), stream);
    *pStream = stream.get();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return OnStream(stream, [&](Card&, Stream&) {
    Machine::Get().streams.Remove(stream);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return OnStream(stream, [](Card& card, Stream& queue) { return card.Poll(queue); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned int flags) {
  return OnCurrentCard([&](Card& card) {
    if ((flags & ~(cudaEventBlockingSync | cudaEventDisableTiming)) != 0) {
      return cudaErrorInvalidValue;
    }
    const bool keeps_time = (flags & cudaEventDisableTiming) == 0;
    const auto made = std::make_shared<CUevent_st>(CUevent_st{card, keeps_time, nullptr});
    Machine::Get().events.Add(made.get(), made);
    *event = made.get();
    return cudaSuccess;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return OnEvent(event, [&](CUevent_st&) {
    Machine::Get().events.Remove(event);
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return OnEvent(event, [&](CUevent_st& found) {
    return OnStream(stream, [&](Card& card, Stream& queue) {
      return &card == &found.card ? card.Record(queue, found.mark) : cudaErrorInvalidResourceHandle;
    });
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return OnEvent(event, [](CUevent_st& found) {
    return found.mark == nullptr ? cudaSuccess : found.card.Poll(*found.mark);
  });
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  return OnEvent(start, [&](CUevent_st& first) {
    return OnEvent(end, [&](CUevent_st& last) { return TimeBetween(first, last, *ms); });
  });
}

}  // extern "C"

}  // namespace keygrove::simulated
