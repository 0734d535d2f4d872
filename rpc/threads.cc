#include "rpc/threads.h"

#include <algorithm>
#include <thread>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/threads/team.h"

namespace keygrove {

absl::Status CheckThreadsForGrpc(int more) {
  const size_t needed = std::clamp<size_t>(std::thread::hardware_concurrency(), 4, 16) + more;
  if (CountStartableThreads(needed) == needed) return absl::OkStatus();
  return WithCause(absl::UnavailableError(absl::StrCat("cannot start ", needed, " threads")),
                   Cause::kTooManyThreads);
}

}  // namespace keygrove
