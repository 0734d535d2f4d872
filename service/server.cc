#include "service/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/process.h"
#include "base/status_macros.h"
#include "rpc/address.h"
#include "service/health_socket.h"
#include "service/key_service.h"
#include "service/log.h"

namespace keygrove {
namespace {

constexpr std::chrono::seconds kHousekeepingInterval(1);

EngineOptions WithFaultsCounted(EngineOptions options, Metrics& metrics) {
  options.fault_log = [&metrics, log = options.fault_log](const Device& device,
                                                          const absl::Status& reason) {
    metrics.CountDeviceFault(device.info().name);
    LogError("device_retired", reason, {{"device", device.info().name}});
    if (log) log(device, reason);
  };
  return options;
}

void SetServing(grpc::Server& server, bool serving) {
  for (const char* service : {"", "keygrove.v1.KeyService"}) {
    server.GetHealthCheckService()->SetServingStatus(service, serving);
  }
}

void SetTransportLimits(grpc::ServerBuilder& builder, const Limits& limits) {
  constexpr int kMinute = 60'000;
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  // Or a second server could share the port, and take some of the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, static_cast<int>(2 * limits.calls));
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kMinute / 3);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 10 * kMinute);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kMinute);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, kMinute / 6);
}

}  // namespace

Server::Server(ServerOptions options)
    : options_(std::move(options)),
      metrics_(std::make_unique<Metrics>()),
      engine_(WithFaultsCounted(options_.engine, *metrics_)) {}

absl::StatusOr<std::unique_ptr<Server>> Server::Embed(EngineOptions engine,
                                                      std::optional<KeyPair> issuer) {
  ServerOptions options;
  options.engine = std::move(engine);
  std::unique_ptr<Server> server(new Server(std::move(options)));
  KG_RETURN_IF_ERROR(server->StartService("", std::move(issuer)));
  KG_RETURN_IF_ERROR(server->Listen());
  return server;
}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(ServerOptions options) {
  static std::once_flag once;
  std::call_once(once, [] {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  });
  if (!options.state.has_value()) options.state = {options.config.default_state()};
  std::unique_ptr<Server> server(new Server(std::move(options)));
  Server& self = *server;
  KG_RETURN_IF_ERROR(self.OpenState());
  KG_ASSIGN_OR_RETURN(KeyPair issuer,
                      KeyPair::Read(self.options_.config.issuer_key(), KeyUse::kIssuer));
  KG_RETURN_IF_ERROR(self.StartService(self.options_.state->database(), std::move(issuer)));
  if (self.options_.require_gpu) self.engine_.TestedDevices();
  KG_RETURN_IF_ERROR(self.audit_->Append("started", {{"release", std::string(kVersion)}}));
  KG_RETURN_IF_ERROR(self.Listen());
  KG_ASSIGN_OR_RETURN(self.health_socket_, StartHealthSocket(*self.state_));
  self.KeepHouse();
  self.housekeeper_ = std::jthread([&self](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any sleeper;
    std::unique_lock lock(mutex);
    while (!sleeper.wait_for(lock, stop, kHousekeepingInterval,
                             [&] { return stop.stop_requested(); })) {
      self.KeepHouse();
    }
  });
  return server;
}

absl::Status Server::OpenState() {
  const auto log_reload = [this](std::string_view part, const absl::Status& outcome) {
    const Record details = {{"part", std::string(part)}};
    metrics_->SetReloadOutcome(part, outcome.ok());
    if (outcome.ok()) {
      LogInfo("reloaded", details);
      audit_->Append("reloaded", details).IgnoreError();  // Every call is then refused.
    } else {
      LogError(
          "reload_failed",
          {outcome.code(), absl::StrCat(outcome.message(), "; the old version stays in force")},
          details);
    }
  };
  KG_ASSIGN_OR_RETURN(access_, AccessFiles::Load(options_.config, log_reload));
  KG_ASSIGN_OR_RETURN(state_, Folder::Create(options_.state->path));
  KG_ASSIGN_OR_RETURN(const bool locked, state_->TryLock());
  if (!locked)
    return AboutFile(state_->path(), absl::UnavailableError("another server is using it"));
  KG_ASSIGN_OR_RETURN(audit_,
                      AuditLog::Open(options_.state->audit(), options_.limits.audit_file_bytes));
  return absl::OkStatus();
}

absl::Status Server::StartService(const std::string& database, std::optional<KeyPair> issuer) {
  KG_ASSIGN_OR_RETURN(std::unique_ptr<OperationStore> store, OperationStore::Open(database));
  operations_ =
      std::make_unique<Operations>(engine_, std::move(store), std::move(issuer), options_.limits);
  gate_ = std::make_unique<Gate>(access_.get(), audit_.get(), *metrics_, options_.limits);
  service_ = MakeKeyService(*gate_, engine_, *operations_);
  return operations_->Resume();
}

absl::Status Server::Listen() {
  grpc::ServerBuilder builder;
  builder.RegisterService(service_.get());
  SetTransportLimits(builder, options_.limits);
  addresses_ = options_.listen;
  std::vector<int> ports(addresses_.size());
  for (size_t i = 0; i < addresses_.size(); ++i) {
    if (IsSocketAddress(addresses_[i])) {
      KG_ASSIGN_OR_RETURN(SocketClaim claim, SocketClaim::Take(addresses_[i]));
      builder.AddListeningPort(GrpcTarget(claim.path()), grpc::InsecureServerCredentials());
      sockets_.push_back(std::move(claim));
    } else {
      KG_RETURN_IF_ERROR(SplitHostAndPort(addresses_[i]).status());
      builder.AddListeningPort(addresses_[i], access_->listener().Credentials(), &ports[i]);
    }
  }
  // A socket's mode is all that keeps other users out, so it must be right from the start.
  const mode_t previous = sockets_.empty() ? 0 : umask(0177);
  server_ = builder.BuildAndStart();
  if (!sockets_.empty()) umask(previous);
  if (server_ == nullptr) {
    return absl::UnavailableError("cannot listen: an address is in use, or is not this machine's");
  }
  for (size_t i = 0; i < addresses_.size(); ++i) {
    std::string& address = addresses_[i];
    if (ports[i] > 0) address = absl::StrCat(address.substr(0, address.rfind(':') + 1), ports[i]);
  }
  return absl::OkStatus();
}

absl::Status Server::Readiness() {
  if (operations_->draining()) return absl::UnavailableError("the server is stopping");
  // A server that is not ready gets no calls, so nothing else would find the log working again.
  if (!audit_->health().ok()) KG_RETURN_IF_ERROR(audit_->Append("audit_resumed", {}));
  const auto is_working_card = [](const Device* device) {
    return device->info().backend == "cuda" && device->health().ok();
  };
  if (options_.require_gpu && std::ranges::none_of(engine_.TestedDevices(), is_working_card)) {
    return absl::UnavailableError("a GPU is required, and none is in use");
  }
  return absl::OkStatus();
}

void Server::KeepHouse() {
  const std::scoped_lock lock(house_mutex_);
  const AccessRules rules = access_->Current();
  for (const OperationRecord& record : operations_->Expire().value_or(OperationStore::Records())) {
    audit_->Append("expired", {{"caller", record.caller}, {"operation", record.id}}).IgnoreError();
  }
  const absl::Status readiness = Readiness();
  if (std::exchange(readiness_, readiness) != readiness) {
    readiness.ok() ? LogInfo("ready") : LogError("not_ready", readiness);
  }
  SetServing(*server_, readiness.ok());
  SetServing(*health_socket_, readiness.ok());

  const Load load = operations_->load().value_or(Load());
  const std::string metrics = metrics_->Render(
      {readiness.ok(), static_cast<double>(gate_->calls_in_progress()),
       static_cast<double>(load.operations), static_cast<double>(load.stored_bytes),
       static_cast<double>(audit_->head().number), rules.certificate_expiry});
  // Its own time stamp shows a reader that it is stale.
  ReplaceFile(options_.state->metrics(), AsBytes(metrics), 0644).IgnoreError();
}

void Server::Drain(absl::Duration patience) {
  // A caller is between two calls for a moment, as when it has fetched and will acknowledge.
  constexpr absl::Duration kQuiet = absl::Milliseconds(300);
  operations_->Drain();
  KeepHouse();
  const absl::Time deadline = absl::Now() + patience;
  for (absl::Time busy = absl::Now(); absl::Now() < std::min(deadline, busy + kQuiet);) {
    absl::SleepFor(absl::Milliseconds(5));
    if (gate_->calls_in_progress() > 0) busy = absl::Now();
  }
}

Server::~Server() {
  housekeeper_ = std::jthread();
  for (grpc::Server* server : {server_.get(), health_socket_.get()}) {
    if (server != nullptr) server->Shutdown(std::chrono::system_clock::now());
  }
  if (health_socket_ != nullptr) {
    audit_->Append("stopped", {}).IgnoreError();
    LogInfo("stopped", {{"audit_head", audit_->head().ToText()}});
  }
}

std::shared_ptr<grpc::Channel> Server::InProcessChannel() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxResponseBytes);
  return server_->InProcessChannel(arguments);
}

}  // namespace keygrove
