// The engine's one use of CUDA, which //engine:core leaves out.
#include "engine/devices/device_pool.h"
#include "kernels/cpu/backend.h"
#include "kernels/cuda/cards.h"
#include "kernels/cuda/exit_guard.h"

namespace keygrove {

DeviceSources DeviceSources::ThisMachine() {
  GuardExit();
  return {&OfferCpuBackends, &OfferCudaCards, &OfferEmulatedCard};
}

}  // namespace keygrove
