#include "base/program/openmp.h"

#include <omp.h>
#include <sched.h>

#include <array>
#include <functional>
#include <vector>

#include "base/threads/stack.h"
#include "base/threads/team.h"

namespace keygrove {

void OpenMpTeam(int threads, absl::FunctionRef<void()> work) {
  [[maybe_unused]] const size_t others = CountStartableThreads(threads - 1);
#pragma omp parallel num_threads(1 + others)
  {
    // OMP_STACKSIZE may be meant for another program. A plain thread inherits this one's place.
    if (StackRoom().value_or(kWorkerStack) >= kWorkerStack / 2) {
      work();
    } else {
      PlainThread::Start(std::cref(work));
    }
  }
}

void UseAllOpenMpPlaces() {
  std::array<cpu_set_t, 8> mask = {};  // Linux has at most 8,192 CPUs.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cpus(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cpus.data());
    for (const int cpu : cpus) CPU_SET_S(cpu, sizeof(mask), mask.data());
  }
  if (omp_get_num_places() > 0) sched_setaffinity(0, sizeof(mask), mask.data());
}

}  // namespace keygrove
