#include "kernels/cuda/ceiling.h"

#include <chrono>

#include "base/status_macros.h"

namespace keygrove {

absl::StatusOr<CeilingRun> RunCeiling(CardDriver& driver, int card, HashFunction hash,
                                      uint32_t steps) {
  LaunchArgs args;
  args.params = {.hash = hash};
  args.steps = steps;
  KG_ASSIGN_OR_RETURN(args.threads,
                      driver.ResidentThreads(card, KernelKind::kCeiling, args.params));
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<CardStream> stream, driver.OpenStream(card));
  KG_ASSIGN_OR_RETURN(void* out,
                      stream->Allocate(Memory::kDevice, args.threads * sizeof(DeviceNode)));
  KG_ASSIGN_OR_RETURN(void* last, stream->Allocate(Memory::kPinned, sizeof(DeviceNode)));
  args.out = {static_cast<DeviceNode*>(out), args.threads};

  const auto start = std::chrono::steady_clock::now();
  KG_RETURN_IF_ERROR(stream->Launch(KernelKind::kCeiling, args));
  KG_RETURN_IF_ERROR(
      stream->CopyToHost(last, args.out.data + args.threads - 1, sizeof(DeviceNode)));
  // Spins, because the time must not include a sleep.
  for (bool idle = false; !idle;) {
    KG_ASSIGN_OR_RETURN(idle, stream->IsIdle());
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return CeilingRun{args.threads, static_cast<double>(args.threads) * steps / time.count(),
                    NodeFromDevice(*static_cast<const DeviceNode*>(last))};
}

}  // namespace keygrove
