#include "tests/simulated_card/interpreter/stop.h"

#include <unistd.h>

#include <cstdio>

#include "absl/strings/str_cat.h"

namespace keygrove::simulated {

void Note(std::string_view text) {
  std::fputs(absl::StrCat("simulated card: ", text, "\n").c_str(), stderr);
}

void Stop(std::string_view reason) {
  Note(reason);
  _exit(kStopExitCode);
}

}  // namespace keygrove::simulated
