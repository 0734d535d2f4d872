// What both programs do as processes: protect their memory, wait for signals, and exit.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "base/cause.h"

namespace keygrove {

inline constexpr std::string_view kVersion = "0.3.0";

// Turns core dumps off, makes a file size limit an error instead of a signal, and sets OpenSSL up.
// It ends the process if that fails.
void PrepareProcess();

// Keeps debuggers of the same user out. Where the process may lock any amount of memory, also keeps
// all of it out of swap, and returns true.
bool ShieldMemory();

// Blocks SIGINT, SIGTERM and SIGHUP in this thread and all that it starts, for AwaitStopSignal.
void BlockStopSignals();
void UnblockStopSignals();
int AwaitStopSignal();

// Dies as if `signal` had not been caught, so that a calling shell stops too.
[[noreturn]] void DieOfSignal(int signal);

// Prints an error, and returns the exit code that docs/reference/command-line.md gives for it.
int ReportOutcome(std::string_view program, const absl::Status& status,
                  absl::Span<const Advice> advice);

}  // namespace keygrove
