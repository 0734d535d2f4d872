// How the simulated card speaks up: on standard error, which is all that a real program offers it.
#pragma once

#include <string_view>

namespace keygrove::simulated {

// No program of Keygrove's exits with this.
inline constexpr int kStopExitCode = 99;

void Note(std::string_view text);

// Ends the process. An error code would not do: the engine would retire the card and finish on the
// CPU, and the test would pass.
[[noreturn]] void Stop(std::string_view reason);

}  // namespace keygrove::simulated
