// keygroved: the key generation server.
#include "base/process.h"
#include "service/daemon/commands.h"

int main(int argc, char** argv) {
  keygrove::PrepareProcess();
  keygrove::CommandLine line("keygroved", "Serves XMSS and LMS key generation over gRPC.",
                             std::string(keygrove::kVersion));
  keygrove::AddSetupCommands(line);
  keygrove::AddServeCommand(line);
  keygrove::AddCheckCommands(line);
  int exit_code = 0;
  const std::optional<absl::Status> outcome = line.Run(argc, argv, exit_code);
  return outcome.has_value() ? keygrove::ReportOutcome("keygroved", *outcome) : exit_code;
}
