// `keygrove sign` and `keygrove verify`, without gRPC or CUDA.
#include "client/cli/commands.h"
#include "client/cli/run.h"
#include "engine/engine.h"

int main(int argc, char** argv) {
  using namespace keygrove;  // NOLINT(google-build-using-namespace)
  return RunCommandLine(argc, argv, [](CommandLine& line) {
    AddSignCommand(line, &EngineOptions::ForOneCall);
    AddVerifyCommand(line);
  });
}
