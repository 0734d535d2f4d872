#include "service/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/cause.h"
#include "base/cpu_limit.h"
#include "base/files/passphrase_file.h"
#include "base/program/process.h"
#include "base/status_macros.h"
#include "rpc/address.h"
#include "rpc/threads.h"
#include "service/access/connections.h"
#include "service/authority/identity_service.h"
#include "service/backup/snapshots.h"
#include "service/generation/key_service.h"
#include "service/health_socket.h"
#include "service/held/signing_service.h"
#include "service/housekeeper.h"
#include "service/log.h"
#include "service/room/spare.h"
#include "service/socket_claim.h"
#include "service/stations/fleet_service.h"

namespace keygrove {
namespace {

// gRPC and OpenMP end the process if they cannot start their first threads.
absl::Status CheckThreadsToStart(const ServerOptions& options) {
  constexpr int kOwnAndListeners = 9;
  const int workers = options.engine.threads > 0 ? options.engine.threads : UsableCpuCount();
  const int for_metrics = options.metrics_listen.has_value() ? 3 : 0;
  return CheckThreadsForGrpc(kOwnAndListeners + for_metrics + workers);
}

// Connections must leave descriptors for the state's files, for reloads and for health checks.
absl::Status LimitConnections(grpc::ServerBuilder& builder, uint64_t listeners) {
  KG_ASSIGN_OR_RETURN(const uint64_t spare, SpareDescriptors());
  const uint64_t each = (spare - std::min(spare, kReservedDescriptors)) / listeners;
  builder.AddChannelArgument(GRPC_ARG_MAX_ALLOWED_INCOMING_CONNECTIONS,
                             static_cast<int>(std::clamp<uint64_t>(each, 1, INT_MAX - 1)));
  return absl::OkStatus();
}

EngineOptions WithFaultsCounted(EngineOptions options, Metrics& metrics) {
  options.fault_log = [&metrics, log = options.fault_log](const Device& device,
                                                          const absl::Status& reason) {
    metrics.CountDeviceFault(device.info().name);
    LogError(absl::IsAborted(reason) ? "device_busy" : "device_retired", reason,
             {{"device", device.info().name}});
    if (log) log(device, reason);
  };
  return options;
}

void SetTransportLimits(grpc::ServerBuilder& builder, const Limits& limits) {
  constexpr int kMinute = 60'000;
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  // gRPC refuses a call that finds no idle thread if it cannot start one, so it should keep some.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 4);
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
      engine_(WithFaultsCounted(options_.engine, *metrics_)),
      disk_(std::make_unique<DiskRoom>(options_.state.has_value() ? options_.state->reserve()
                                                                  : std::filesystem::path())) {}

absl::StatusOr<std::unique_ptr<Server>> Server::Embed(EngineOptions engine,
                                                      std::optional<KeyPair> issuer) {
  ServerOptions options;
  options.engine = std::move(engine);
  // Its only caller is the process itself, so there is no one to leave room for.
  options.limits.memory_bytes = options.limits.stored_bytes;
  options.limits.spare_threads = options.limits.spare_bytes = 0;
  KG_RETURN_IF_ERROR(CheckThreadsToStart(options));
  std::unique_ptr<Server> server(new Server(std::move(options)));
  KG_RETURN_IF_ERROR(server->StartService("", [issuer = std::move(issuer)] { return issuer; }));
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
  KG_ASSIGN_OR_RETURN(SecretBytes passphrase,
                      ReadPassphraseIfGiven(options.issuer_passphrase_file));
  // A mistyped folder must not get a state.
  KG_RETURN_IF_ERROR(StateFile::CheckIsRegular(options.config.issuer_key()));
  KG_RETURN_IF_ERROR(WatchConnections());
  KG_RETURN_IF_ERROR(CheckThreadsToStart(options));
  std::unique_ptr<Server> server(new Server(std::move(options)));
  Server& self = *server;
  KG_RETURN_IF_ERROR(self.OpenState());
  KG_RETURN_IF_ERROR(self.LoadAccess(std::move(passphrase)));
  KG_RETURN_IF_ERROR(self.AuditStart());
  KG_RETURN_IF_ERROR(self.StartService(self.options_.state->database(),
                                       [&self] { return self.access_->issuer(); }));
  KG_RETURN_IF_ERROR(self.StartSigning());
  KG_RETURN_IF_ERROR(self.StartFleets());
  self.services_.push_back(MakeIdentityService(*self.gate_, *self.access_, *self.callers_));
  self.snapshots_ = MakeSnapshotService([&self] { return self.WriteSnapshots(); });
  if (self.options_.metrics_listen.has_value()) {
    KG_ASSIGN_OR_RETURN(self.metrics_address_,
                        self.metrics_->Listen(*self.options_.metrics_listen));
  }
  KG_RETURN_IF_ERROR(self.Listen());
  KG_ASSIGN_OR_RETURN(self.health_socket_, StartHealthSocket(*self.state_, *self.snapshots_));
  // It resumes the operations, which so get only the threads that the listeners have left.
  KG_ASSIGN_OR_RETURN(self.housekeeper_,
                      Housekeeper::Start({*self.access_,
                                          *self.audit_,
                                          *self.callers_,
                                          *self.disk_,
                                          self.engine_,
                                          *self.gate_,
                                          *self.held_,
                                          *self.metrics_,
                                          *self.operations_,
                                          *self.registry_,
                                          {self.server_.get(), self.health_socket_.get()},
                                          self.options_.state->metrics(),
                                          self.options_.require_gpu}));
  return server;
}

absl::Status Server::OpenState() {
  KG_ASSIGN_OR_RETURN(state_, Folder::Create(options_.state->path));
  KG_ASSIGN_OR_RETURN(const bool locked, state_->TryLock());
  if (!locked)
    return AboutFile(state_->path(), absl::UnavailableError("another server is using it"));
  return disk_->WithReserve(DiskRoom::Purpose::kFreeing, [&]() -> absl::Status {
    KG_ASSIGN_OR_RETURN(audit_,
                        AuditLog::Open(options_.state->audit(), options_.limits.audit_file_bytes));
    return absl::OkStatus();
  });
}

absl::Status Server::LoadAccess(SecretBytes issuer_passphrase) {
  const auto record = [this](const Record& changes) { return Audit("reloaded", changes); };
  const auto report = [this](std::string_view part, const absl::Status& outcome) {
    const Record details = {{"part", std::string(part)}};
    metrics_->SetReloadOutcome(part, outcome.ok());
    if (outcome.ok()) {
      LogInfo("reloaded", details);
    } else {
      LogError("reload_failed", outcome, details);
    }
  };
  KG_ASSIGN_OR_RETURN(access_, AccessFiles::Load(options_.config, *options_.state,
                                                 std::move(issuer_passphrase), {record, report}));
  // Each caller's next call makes up for a file that is damaged.
  absl::StatusOr<SeenByCaller> seen = ReadCallersSeen(options_.state->callers());
  if (!seen.ok()) LogError("callers_forgotten", seen.status());
  callers_ = std::make_unique<CallersSeen>(options_.state->callers(),
                                           std::move(seen).value_or(SeenByCaller()));
  return absl::OkStatus();
}

// These records are few, and without them no caller could free any room.
absl::Status Server::Audit(std::string_view event, const Record& details) {
  return disk_->WithReserve(DiskRoom::Purpose::kFreeing,
                            [&] { return audit_->Append(event, details); });
}

absl::Status Server::AuditStart() {
  Record start = access_->first_rules();
  start.insert(start.begin(), {"release", std::string(kVersion)});
  return Audit("started", start);
}

absl::Status Server::StartService(const std::string& database, IssuerSource issuer) {
  std::unique_ptr<OperationStore> store;
  KG_RETURN_IF_ERROR(disk_->WithReserve(DiskRoom::Purpose::kFreeing, [&]() -> absl::Status {
    KG_ASSIGN_OR_RETURN(store, OperationStore::Open(database));
    return absl::OkStatus();
  }));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> withheld, store->Withheld());
  if (!withheld.empty()) {
    KG_RETURN_IF_ERROR(Audit("withheld", {{"operations", withheld}}));
    LogError("keys_withheld",
             absl::FailedPreconditionError("the state was copied or restored; if it was only "
                                           "moved, stop the server and run `keygroved adopt`"),
             {{"operations", withheld}});
  }
  operations_ = std::make_unique<Operations>(engine_, std::move(store), *disk_, std::move(issuer),
                                             options_.limits);
  gate_ = std::make_unique<Gate>(access_.get(), audit_.get(), callers_.get(), *disk_, *metrics_,
                                 options_.limits);
  services_.push_back(MakeKeyService(*gate_, engine_, *operations_));
  return operations_->Recover();
}

absl::Status Server::StartSigning() {
  const std::shared_ptr<const IssuerKeys> issuers = access_->Current().issuers;
  KG_RETURN_IF_ERROR(disk_->WithReserve(DiskRoom::Purpose::kFreeing, [&]() -> absl::Status {
    KG_ASSIGN_OR_RETURN(held_, HeldKeys::Open(*options_.state, issuers, engine_));
    return absl::OkStatus();
  }));
  for (const v1::HeldKey& key : held_->DescribeAll()) {
    if (key.state() == v1::HeldKey::STATE_RESTORED || key.state() == v1::HeldKey::STATE_UNUSABLE) {
      LogError("held_key_refused", absl::FailedPreconditionError(key.reason()),
               {{"key", key.name()}});
    }
  }
  KG_ASSIGN_OR_RETURN(
      services_.emplace_back(),
      MakeSigningService(*gate_, *held_, *operations_, *audit_, *disk_, options_.limits));
  return absl::OkStatus();
}

absl::Status Server::StartFleets() {
  KG_RETURN_IF_ERROR(disk_->WithReserve(DiskRoom::Purpose::kFreeing, [&]() -> absl::Status {
    KG_ASSIGN_OR_RETURN(registry_, Registry::Open(*options_.state, audit_->head().number));
    return absl::OkStatus();
  }));
  if (!registry_->fault().ok()) LogError("fleets_refused", registry_->fault());
  services_.push_back(MakeFleetService(*gate_, *registry_, *operations_, options_.config));
  return absl::OkStatus();
}

absl::Status Server::WriteSnapshots() {
  const StateFolder copy = {options_.state->snapshots()};
  KG_RETURN_IF_ERROR(Audit("backed_up", {}));
  KG_RETURN_IF_ERROR(operations_->store().CopyTo(copy.database()));
  KG_RETURN_IF_ERROR(held_->logbook().CopyTo(copy.path / copy.held_database().filename()));
  return registry_->CopyTo(copy.fleets());
}

absl::Status Server::Listen() {
  grpc::ServerBuilder builder;
  for (const auto& service : services_) builder.RegisterService(service.get());
  SetTransportLimits(builder, options_.limits);
  addresses_ = options_.listen;
  if (!addresses_.empty()) KG_RETURN_IF_ERROR(LimitConnections(builder, addresses_.size()));
  std::vector<int> ports(addresses_.size());
  for (size_t i = 0; i < addresses_.size(); ++i) {
    if (IsSocketAddress(addresses_[i])) {
      KG_ASSIGN_OR_RETURN(const std::filesystem::path path, SocketPathOf(addresses_[i]));
      KG_ASSIGN_OR_RETURN(Folder claim, ClaimSocket(path));
      builder.AddListeningPort(GrpcTarget(path), grpc::InsecureServerCredentials());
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

void Server::Drain(absl::Duration patience) {
  // A caller is between two calls for a moment, as when it has fetched and will acknowledge.
  constexpr absl::Duration kQuiet = absl::Milliseconds(300);
  operations_->Drain();
  if (housekeeper_ != nullptr) housekeeper_->MakeRound();
  const absl::Time deadline = absl::Now() + patience;
  for (absl::Time busy = absl::Now(); absl::Now() < std::min(deadline, busy + kQuiet);) {
    absl::SleepFor(absl::Milliseconds(5));
    if (gate_->calls_in_progress() > 0) busy = absl::Now();
  }
}

Server::~Server() {
  housekeeper_.reset();
  engine_.StopWaitingForCards();
  for (grpc::Server* server : {server_.get(), health_socket_.get()}) {
    if (server != nullptr) server->Shutdown(std::chrono::system_clock::now());
  }
  if (health_socket_ != nullptr) {
    Audit("stopped", {}).IgnoreError();
    LogInfo("stopped", {{"audit_head", audit_->head().ToText()}});
  }
}

std::shared_ptr<grpc::Channel> Server::InProcessChannel() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxResponseBytes);
  return server_->InProcessChannel(arguments);
}

}  // namespace keygrove
