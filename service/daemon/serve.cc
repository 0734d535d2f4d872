// keygroved serve
#include <csignal>

#include "base/parallel.h"
#include "base/program/openmp.h"
#include "base/program/process.h"
#include "base/status_macros.h"
#include "service/daemon/commands.h"
#include "service/log.h"
#include "service/server.h"

namespace keygrove {
namespace {

struct ServeOptions {
  std::string config;
  std::optional<std::string> state;
  std::vector<std::string> listen;
  std::optional<std::string> metrics_listen;
  std::optional<std::string> issuer_passphrase_file;
  uint64_t threads = 0;
  bool require_gpu = false;
  uint64_t drain_seconds = 20;
  Limits limits;
  uint64_t result_seconds = absl::ToInt64Seconds(limits.result_lifetime);
};

absl::Status Serve(const ServeOptions& flags) {
  BlockStopSignals();
  std::signal(SIGPIPE, SIG_IGN);
  const bool memory_locked = ShieldMemory();
  StartLogging();
  LimitParallelThreads(static_cast<int>(flags.threads));
  ServerOptions options = {
      {.threads = static_cast<int>(flags.threads), .team = &OpenMpTeam},
      flags.limits,
      {flags.config},
      flags.state.has_value() ? std::optional(StateFolder{*flags.state}) : std::nullopt,
      flags.listen,
      flags.require_gpu,
      flags.metrics_listen,
      flags.issuer_passphrase_file};
  options.limits.result_lifetime = absl::Seconds(flags.result_seconds);
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(std::move(options)));
  LogInfo("listening", {{"addresses", server->addresses()},
                        {"metrics_address", server->metrics_address()},
                        {"release", std::string(kVersion)},
                        {"memory_locked", memory_locked}});
  // By habit SIGHUP asks for a reload, which needs no asking.
  while (AwaitStopSignal() == SIGHUP) {
  }
  LogInfo("draining");
  server->Drain(absl::Seconds(flags.drain_seconds));
  return absl::OkStatus();
}

}  // namespace

void AddServeCommand(CommandLine& line) {
  constexpr uint64_t kLarge = uint64_t{1} << 50;
  Command serve = line.AddCommand("serve", "Run the server until SIGINT or SIGTERM",
                                  "serve --config config --listen localhost:7443");
  auto& options = serve.Keep<ServeOptions>();
  Limits& limits = options.limits;
  serve.Add("--config", options.config, "The folder that `keygroved init` made").Required();
  serve.Add("--listen", options.listen, "HOST:PORT, with mutual TLS, or unix:PATH").Required();
  serve.Add("--metrics-listen", options.metrics_listen,
            "HOST:PORT for Prometheus, in plain HTTP (default: none)");
  serve.Add("--state", options.state, "The folder for all that it writes (default: CONFIG/state)");
  serve.Add("--issuer-passphrase-file", options.issuer_passphrase_file,
            "Its first line unlocks issuer.key");
  serve.Add("--threads", options.threads, "CPU threads (default: all usable)")
      .Between(1, kMaxThreads);
  serve.Switch("--require-gpu", options.require_gpu, "Count as not ready without a working GPU");
  serve
      .Add("--drain-seconds", options.drain_seconds,
           "How long a stop waits for calls (default: 20)")
      .Between(0, 86400);
  serve.Add("--max-calls", limits.calls, "Calls at once (default: 1024)").Between(1, 100'000);
  serve.Add("--max-operations", limits.operations, "Requests at once (default: 256)")
      .Between(1, 100'000);
  serve.Add("--max-stored-bytes", limits.stored_bytes, "Space for sealed results (default: 4 GiB)")
      .Between(1, kLarge);
  serve
      .Add("--max-memory-bytes", limits.memory_bytes,
           "Memory for streams' keys, and again for operations' (default: 256 MiB)")
      .Between(1, kLarge);
  serve.Add("--result-seconds", options.result_seconds, "How long results wait (default: a day)")
      .Between(1, 365 * 86400);
  serve.Add("--audit-file-bytes", limits.audit_file_bytes, "An audit file's size (default: 64 MiB)")
      .Between(1, kLarge);
  serve.Runs([&] { return Serve(options); });
}

}  // namespace keygrove
