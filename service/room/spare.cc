#include "service/room/spare.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "base/files/folder.h"
#include "base/status_macros.h"
#include "base/threads/team.h"

namespace keygrove {

absl::Status OutOfThreads() {
  return absl::ResourceExhaustedError("the server has no threads to spare; try again later");
}

absl::Status OutOfMemory() {
  return absl::ResourceExhaustedError("the server has no memory to spare; try again later");
}

absl::Status CheckSpareThreads(uint64_t threads) {
  // Two trials at once would each count the other's threads as taken.
  static std::mutex one_trial;
  const std::scoped_lock trial(one_trial);
  return CountStartableThreads(threads) == threads ? absl::OkStatus() : OutOfThreads();
}

absl::Status CheckSpareMemory(uint64_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return OutOfMemory();
  munmap(memory, bytes);
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> SpareDescriptors() {
  rlimit limit = {};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return FileError("read", "the limit on open files");
  KG_ASSIGN_OR_RETURN(const Folder descriptors, Folder::Open("/proc/self/fd"));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> open, descriptors.List());
  return limit.rlim_cur - std::min<uint64_t>(open.size(), limit.rlim_cur);
}

}  // namespace keygrove
