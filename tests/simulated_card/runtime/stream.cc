#include "tests/simulated_card/runtime/stream.h"

namespace keygrove::simulated {

cudaError_t Stream::Poll(Place place) {
  constexpr int kPollsInVain = 2;
  if (HasReached(place)) return cudaSuccess;
  if (polls_in_vain_++ < kPollsInVain) return cudaErrorNotReady;
  polls_in_vain_ = 0;
  return RunUpTo(place);
}

cudaError_t Stream::RunUpTo(Place place) {
  for (; !HasReached(place); ++finished_) {
    if (const cudaError_t error = queue_.front()(); error != cudaSuccess) return error;
    queue_.pop_front();
  }
  return cudaSuccess;
}

}  // namespace keygrove::simulated
