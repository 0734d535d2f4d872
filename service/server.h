// The parts of the service, wired together. `keygroved` and the embedded command share it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/files/folder.h"
#include "base/json_line.h"
#include "engine/engine.h"
#include "keys/sealing/key_pair.h"
#include "service/layout.h"
#include "service/limits.h"

namespace grpc {
class Channel;
class Server;
class Service;
}  // namespace grpc

namespace keygrove {

class AccessFiles;
class AuditLog;
class CallersSeen;
class DiskRoom;
class Gate;
class HeldKeys;
class Housekeeper;
class Metrics;
class Operations;
class Registry;

struct ServerOptions {
  EngineOptions engine;
  Limits limits;
  ConfigFolder config;
  std::optional<StateFolder> state;  // By default, within the configuration's folder.
  std::vector<std::string> listen;   // Each "HOST:PORT", with mutual TLS, or "unix:PATH".
  bool require_gpu = false;          // Not ready unless a card is in use.
  std::optional<std::string> metrics_listen = std::nullopt;  // "HOST:PORT", in plain HTTP.
  std::optional<std::string> issuer_passphrase_file = std::nullopt;
};

class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(ServerOptions options);

  // Has no listener, policy, audit log or state on disk: only this process can call it. `issuer`
  // signs the keys that stay sealed.
  static absl::StatusOr<std::unique_ptr<Server>> Embed(EngineOptions engine,
                                                       std::optional<KeyPair> issuer);

  // Cancels the calls in progress. Operations go on when the next server starts.
  ~Server();

  // As in the options, but with the port that was chosen for port 0.
  const std::vector<std::string>& addresses() const { return addresses_; }
  const std::string& metrics_address() const { return metrics_address_; }
  std::shared_ptr<grpc::Channel> InProcessChannel();

  // Refuses new work, and waits up to `patience` for the callers to finish theirs.
  void Drain(absl::Duration patience);

 private:
  explicit Server(ServerOptions options);

  absl::Status OpenState();
  absl::Status LoadAccess(SecretBytes issuer_passphrase);
  absl::Status AuditStart();
  absl::Status Audit(std::string_view event, const Record& details);
  absl::Status StartService(const std::string& database,
                            std::function<std::optional<KeyPair>()> issuer);
  absl::Status StartSigning();
  absl::Status StartFleets();
  absl::Status WriteSnapshots();
  absl::Status Listen();

  const ServerOptions options_;
  const std::unique_ptr<Metrics> metrics_;
  Engine engine_;
  std::optional<Folder> state_;
  std::unique_ptr<DiskRoom> disk_;
  std::unique_ptr<AuditLog> audit_;
  std::unique_ptr<AccessFiles> access_;
  std::unique_ptr<CallersSeen> callers_;
  std::unique_ptr<Operations> operations_;
  std::unique_ptr<Gate> gate_;
  std::unique_ptr<HeldKeys> held_;
  std::unique_ptr<Registry> registry_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::Service> snapshots_;  // On the health socket alone.
  std::vector<Folder> sockets_;               // Each holds the lock on one.
  std::vector<std::string> addresses_;
  std::string metrics_address_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::Server> health_socket_;
  std::unique_ptr<Housekeeper> housekeeper_;
};

}  // namespace keygrove
