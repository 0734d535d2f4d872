#include "kernels/cpu/driver.h"

#include <alloca.h>

#include <cstdint>
#include <cstring>

#include "base/threads/stack.h"

namespace keygrove {
namespace {

// No more than so many of the kernels' frames are live at once.
constexpr size_t kFrames = 3;

}  // namespace

bool HasStackFor(const LaneKernel& kernel) {
  return kernel.frame_bytes <= kMaxFrameBytes ||
         StackRoom().value_or(0) >= kFrames * kernel.frame_bytes + kStackReserve;
}

// A thread with less stack than this has not had the frames so deep, or it would have crashed.
[[gnu::noinline]] void WipeKernelStack(int frame_bytes) {
  const size_t room = std::max(StackRoom().value_or(SIZE_MAX), kStackReserve) - kStackReserve;
  const size_t size = std::min(kFrames * frame_bytes, room);
  explicit_bzero(alloca(size), size);
}

}  // namespace keygrove
