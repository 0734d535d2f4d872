#include "base/threads/stack.h"

#include <pthread.h>

#include <cstdint>

namespace keygrove {
namespace {

struct StackBounds {
  uintptr_t lowest = 0;
  size_t size = 0;
};

StackBounds FindStackBounds() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(lowest), size};
}

}  // namespace

std::optional<size_t> StackRoom() {
  thread_local const StackBounds kBounds = FindStackBounds();
  const size_t room = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - kBounds.lowest;
  return room < kBounds.size ? std::optional(room) : std::nullopt;
}

}  // namespace keygrove
