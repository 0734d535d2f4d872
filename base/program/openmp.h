// The programs' use of OpenMP. No library links it, because it obeys its host's variables, binds
// the thread that loads it, and ends the process when it cannot start a thread.
#pragma once

#include "absl/functional/function_ref.h"

namespace keygrove {

// A Team of one parallel region, so that OMP_PROC_BIND and OMP_PLACES place its threads.
void OpenMpTeam(int threads, absl::FunctionRef<void()> work);

// With those variables, OpenMP binds the first thread to one place, and every later thread would
// inherit that. This gives the calling thread all the places.
void UseAllOpenMpPlaces();

}  // namespace keygrove
