#include "client/cli/run.h"

#include "base/program/process.h"
#include "client/cli/advice.h"
#include "client/cli/output.h"
#include "client/cli/stop_signal.h"
#include "schemes/params.h"

namespace keygrove {

int RunCommandLine(int argc, char** argv, absl::FunctionRef<void(CommandLine&)> add_commands) {
  PrepareProcess();
  WatchStopSignals();
  CommandLine line("keygrove", "Generates hash-based signature keys, and signs with them.",
                   std::string(kVersion));
  add_commands(line);
  line.Suggest("--params", [] {
    std::vector<std::string> names;
    for (const ParameterSet& set : AllParameterSets()) names.push_back(set.name);
    return names;
  });
  int exit_code = 0;
  if (std::optional<absl::Status> outcome = line.Run(argc, argv, exit_code)) {
    outcome->Update(FlushOutput());
    exit_code = ReportOutcome("keygrove", *outcome, kCommandAdvice);
  }
  if (const int signal = StopSignal(); signal != 0) DieOfSignal(signal);
  return exit_code;
}

}  // namespace keygrove
