// keygrove: the command line.
#include "base/program/openmp.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/run.h"

int main(int argc, char** argv) {
  using namespace keygrove;  // NOLINT(google-build-using-namespace)
  UseAllOpenMpPlaces();
  return RunCommandLine(argc, argv, [](CommandLine& line) {
    AddGenCommand(line);
    AddSignCommand(line, &OwnEngine);
    for (const auto add :
         {AddAdvanceCommand, AddOwnershipCommands, AddImportCommand, AddCertCommand, AddKeepCommand,
          AddKeysCommand, AddLinkCommand, AddVerifyCommand, AddPublicKeyCommands,
          AddKeyPairCommands, AddUnsealCommand, AddPassphraseCommand, AddFleetCommands,
          AddFactoryCommands, AddParamsCommand, AddListCommands, AddIdentityCommands,
          AddBenchCommand, AddRelayCommand}) {
      add(line);
    }
  });
}
