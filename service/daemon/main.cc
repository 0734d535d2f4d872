// keygroved: the key generation server.
#include <array>
#include "base/program/openmp.h"
#include "base/program/process.h"
#include "service/daemon/commands.h"

using keygrove::Cause;

constexpr auto kServerAdvice = std::to_array<keygrove::Advice>({
    {Cause::kNeedsPassphrase,
     "give --authority-passphrase-file for ca.key, or --issuer-passphrase-file for issuer.key"},
    {Cause::kTooManyThreads, "raise the limit on processes, or lower --threads"},
    {Cause::kAuditStartsLate, "if older files were archived, give their head with --after"},
    {Cause::kNeedsIdColumn, "if the list has a header, name its ids' column with --id-column $0"},
});

int main(int argc, char** argv) {
  keygrove::UseAllOpenMpPlaces();
  keygrove::PrepareProcess();
  keygrove::CommandLine line("keygroved",
                             "Generates hash-based signature keys for callers over gRPC.",
                             std::string(keygrove::kVersion));
  keygrove::AddSetupCommands(line);
  keygrove::AddRotateCommands(line);
  keygrove::AddServeCommand(line);
  keygrove::AddCheckCommands(line);
  keygrove::AddBackupCommands(line);
  int exit_code = 0;
  const std::optional<absl::Status> outcome = line.Run(argc, argv, exit_code);
  return outcome.has_value() ? keygrove::ReportOutcome("keygroved", *outcome, kServerAdvice)
                             : exit_code;
}
