// keygroved: the key generation server.
#include <CLI/CLI.hpp>
#include <string>

#include "absl/log/globals.h"
#include "absl/log/log.h"
#include "schemes/status_macros.h"
#include "service/process.h"
#include "service/server.h"

namespace keygrove {
namespace {

absl::Status Serve(const std::string& address, int threads) {
  absl::SetStderrThreshold(absl::LogSeverity::kInfo);
  BlockStopSignals();
  ServerOptions options;
  options.listen = address;
  options.engine.threads = threads;
  options.engine.fault_log = [](const Device& device, const absl::Status& reason) {
    LOG(WARNING) << device.info().name << " was taken out of use: " << reason.message();
  };
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(std::move(options)));
  LOG(INFO) << "listening on " << Shown(address);
  const int signal = AwaitStopSignal();
  LOG(INFO) << "stopping on signal " << signal;
  return absl::OkStatus();
}

}  // namespace
}  // namespace keygrove

// NOLINTNEXTLINE(bugprone-exception-escape): besides ParseError, CLI11 throws only when misused.
int main(int argc, char** argv) {
  keygrove::PrepareProcess();
  CLI::App app("Serves XMSS and LMS key generation over gRPC.", "keygroved");
  app.set_version_flag("--version", std::string(keygrove::kVersion));
  app.require_subcommand(1);

  std::string address;
  int threads = 0;
  CLI::App* serve = app.add_subcommand("serve", "Run the server until SIGINT or SIGTERM");
  serve->add_option("--listen", address, "unix:PATH; the socket gets mode 0600")->required();
  serve->add_option("--threads", threads, "CPU threads (default: all usable)")
      ->check(CLI::Range(1, keygrove::kMaxThreads));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : keygrove::kUsageExitCode;
  }
  return keygrove::ReportOutcome("keygroved", keygrove::Serve(address, threads));
}
