// Lets a program end though a call to the driver is still out, for which the CUDA runtime's exit
// handlers would wait.
#pragma once

namespace keygrove {

// From now on, if a GuardedThread has left a call behind when the program ends, the program skips
// its remaining exit handlers.
void GuardExit();

}  // namespace keygrove
