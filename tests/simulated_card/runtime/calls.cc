#include "tests/simulated_card/runtime/calls.h"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "tests/simulated_card/interpreter/stop.h"

namespace keygrove::simulated {
namespace {

struct CallsInProgress {
  static CallsInProgress& Get() {
    static auto* const kCalls = new CallsInProgress;
    return *kCalls;
  }

  std::mutex mutex;
  std::condition_variable one_returned;
  int count = 0;
  bool is_torn_down = false;
};

thread_local cudaError_t last_error = cudaSuccess;

}  // namespace

cudaError_t OnMachine(absl::FunctionRef<cudaError_t(Machine&)> call) {
  CallsInProgress& calls = CallsInProgress::Get();
  {
    const std::scoped_lock lock(calls.mutex);
    if (calls.is_torn_down) return cudaErrorCudartUnloading;
    ++calls.count;
  }
  const absl::Cleanup leave = [&] {
    const std::scoped_lock lock(calls.mutex);
    --calls.count;
    calls.one_returned.notify_all();
  };
  Machine& machine = Machine::Get();
  cudaError_t error = machine.Initialize();
  if (error == cudaSuccess) error = call(machine);
  if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
  return error;
}

cudaError_t OnCurrentCard(absl::FunctionRef<cudaError_t(Card&)> call) {
  return OnMachine([&](Machine& machine) {
    Card& card = machine.CurrentCard();
    cudaError_t error = card.Open();
    if (error == cudaSuccess) error = card.Health();
    return error == cudaSuccess ? call(card) : error;
  });
}

cudaError_t OnStream(cudaStream_t handle, absl::FunctionRef<cudaError_t(Card&, Stream&)> call) {
  return OnMachine([&](Machine& machine) {
    if (handle == nullptr) Stop("the default stream is not simulated");
    const std::shared_ptr<CUstream_st> found = machine.streams.Find(handle);
    if (found == nullptr) Stop("a stream is used that does not exist");
    const cudaError_t health = found->card.Health();
    return health == cudaSuccess ? call(found->card, found->stream) : health;
  });
}

cudaError_t TakeLastError() { return std::exchange(last_error, cudaSuccess); }

void TearDown() {
  CallsInProgress& calls = CallsInProgress::Get();
  std::unique_lock lock(calls.mutex);
  if (std::exchange(calls.is_torn_down, true)) return;  // Each object of nvcc's calls this.
  if (calls.count > 0) Note("the exit waits for a call of another thread");
  calls.one_returned.wait(lock, [&] { return calls.count == 0; });

  Machine& machine = Machine::Get();
  if (!machine.settings().reports) return;
  const std::string leftovers = machine.Leftovers();
  Note(leftovers.empty() ? "everything was released" : "not released: " + leftovers);
  const std::set<std::string> idle = machine.KernelsNotLaunched();
  Note(idle.empty() ? "every kernel was launched" : "not launched: " + absl::StrJoin(idle, "; "));
}

}  // namespace keygrove::simulated
