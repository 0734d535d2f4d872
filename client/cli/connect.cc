#include "client/cli/connect.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/environment.h"
#include "base/parallel.h"
#include "base/program/openmp.h"
#include "base/status_macros.h"
#include "client/cli/output.h"
#include "client/remote/linked_key.h"
#include "engine/engine.h"
#include "rpc/threads.h"

namespace keygrove {

namespace {

constexpr int kTimersAndResolver = 4;

void AddAddressFlags(Command& command, ServiceFlags& flags) {
  flags.server = DefaultServer();
  command.Add("--server", flags.server,
              "HOST:PORT or unix:PATH of a keygroved (default: $KEYGROVE_SERVER, or work here)");
  command.Add("--identity", flags.identity,
              "The folder that `keygroved add-caller` made (default: $KEYGROVE_IDENTITY)");
}

void AddBackendFlags(Command& command, ServiceFlags& flags) {
  command.Add("--backend", flags.backend, "Where to compute").OneOf(BackendNames());
  command.Add("--threads", flags.threads, "CPU threads (default: all usable)")
      .Between(1, kMaxThreads);
}

absl::StatusOr<std::unique_ptr<Client>> ConnectRemotely(const ServiceFlags& flags) {
  KG_RETURN_IF_ERROR(CheckThreadsForGrpc(kTimersAndResolver));
  KG_ASSIGN_OR_RETURN(
      std::unique_ptr<Client> client,
      Client::Connect(*flags.server, IdentityOrDefault(flags.identity.value_or(""))));
  if (flags.wait_seconds == ServiceFlags::kWaitNotGiven || flags.wait_seconds == 0) return client;
  absl::Status status = client->AwaitServer(absl::ZeroDuration());
  if (absl::IsUnavailable(status)) {
    Note(absl::StrCat(status.message(), "; waiting for the server"));
    status = client->AwaitServer(flags.patience());
  }
  if (!status.ok()) return status;
  return client;
}

}  // namespace

std::optional<std::string> DefaultServer() { return FromEnvironment("KEYGROVE_SERVER"); }

void ServiceFlags::AddServer(Command& command) {
  AddAddressFlags(command, *this);
  AddWait(command);
}

void ServiceFlags::AddDevices(Command& command) {
  AddServer(command);
  AddBackendFlags(command, *this);
}

void ServiceFlags::AddWait(Command& command, const std::string& help) {
  command.Add("--wait", wait_seconds, help).Between(0, 365 * 86400);
}

absl::Duration ServiceFlags::patience() const {
  return wait_seconds == kWaitNotGiven ? absl::Minutes(1) : absl::Seconds(wait_seconds);
}

void ServiceFlags::AddAll(Command& command) {
  AddAddressFlags(command, *this);
  AddBackendFlags(command, *this);
  command
      .Add("--verify", verify,
           "The check before release (default: full where a wrong leaf would cost the key)")
      .OneOf({"sample", "full"});
}

void ServiceFlags::Fill(v1::KeySpec& spec) const {
  spec.set_backend(backend);
  spec.set_threads(threads);
  if (verify.empty()) return;
  spec.set_verification(verify == "full" ? v1::VERIFICATION_FULL : v1::VERIFICATION_SAMPLE);
}

absl::StatusOr<std::unique_ptr<Client>> ServiceFlags::Connect(std::optional<KeyPair> issuer) const {
  if (server.has_value()) return ConnectRemotely(*this);
  if (identity.has_value()) return absl::InvalidArgumentError("--identity needs --server");
  return Client::Embedded(OwnEngine(threads), std::move(issuer));
}

absl::Status ServiceFlags::AwaitServer() const {
  if (wait_seconds == kWaitNotGiven) return CheckThreadsForGrpc(kTimersAndResolver);
  return ConnectRemotely(*this).status();
}

absl::StatusOr<std::unique_ptr<SigningClient>> ServiceFlags::ConnectToHolder() const {
  if (!server.has_value()) return absl::InvalidArgumentError("name the key's server with --server");
  KG_RETURN_IF_ERROR(AwaitServer());
  return SigningClient::Connect(*server, IdentityOrDefault(identity.value_or("")));
}

EngineOptions OwnEngine(uint64_t threads) {
  EngineOptions options;
  options.threads = static_cast<int>(threads);
  options.team = &OpenMpTeam;
  LimitParallelThreads(options.threads);
  options.fault_log = [](const Device& device, const absl::Status& reason) {
    Warn(absl::StrCat(device.info().name, " was taken out of use: ", reason.message()));
  };
  return options;
}

}  // namespace keygrove
