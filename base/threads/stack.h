// How much of the calling thread's stack is left.
#pragma once

#include <cstddef>
#include <optional>

namespace keygrove {

// The end of a stack that is left to signal handlers, and to a host's own guard pages.
inline constexpr size_t kStackReserve = size_t{16} << 10;

// The bytes below the caller's frame. Nothing on a stack that is not the thread's own, such as a
// coroutine's.
std::optional<size_t> StackRoom();

}  // namespace keygrove
