// keygrove: the command line.
#include "base/program/process.h"
#include "client/cli/advice.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/stop_signal.h"
#include "schemes/params.h"

int main(int argc, char** argv) {
  using namespace keygrove;  // NOLINT(google-build-using-namespace)
  PrepareProcess();
  WatchStopSignals();
  CommandLine line("keygrove", "Generates hash-based signature keys, and signs with them.",
                   std::string(kVersion));
  for (const auto add :
       {AddGenCommand, AddSignCommand, AddAdvanceCommand, AddOwnershipCommands, AddImportCommand,
        AddCertCommand, AddVerifyCommand, AddPublicKeyCommands, AddKeyPairCommands,
        AddUnsealCommand, AddPassphraseCommand, AddFleetCommands, AddFactoryCommands,
        AddParamsCommand, AddListCommands, AddBenchCommand}) {
    add(line);
  }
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
