// The flags that say where keys are computed, and the service that they name.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/program/flags.h"
#include "client/client.h"
#include "client/remote/signing_client.h"

namespace keygrove {

// For work in this process: it keeps to `threads`, unless that is zero, and warns of faults.
EngineOptions OwnEngine(uint64_t threads);

std::optional<std::string> DefaultServer();

struct ServiceFlags {
  static constexpr uint64_t kWaitNotGiven = UINT64_MAX;

  // By default KEYGROVE_SERVER. With neither, the service runs in this process.
  std::optional<std::string> server;
  std::optional<std::string> identity;  // By default KEYGROVE_IDENTITY.
  std::string backend;
  uint64_t threads = 0;
  std::string verify;  // Empty leaves it to the service.
  uint64_t wait_seconds = kWaitNotGiven;

  // The server, the identity and the wait.
  void AddServer(Command& command);
  // Those, with the back end and the threads.
  void AddDevices(Command& command);
  // Those, with the check before release but without the wait.
  void AddAll(Command& command);
  void AddWait(Command& command,
               const std::string& help = "Seconds to wait for a server that has not started");

  // With a server that has gone in the middle of the work.
  absl::Duration patience() const;

  void Fill(v1::KeySpec& spec) const;

  // `issuer` is for an embedded service. It waits for a server only if --wait was given, so that a
  // mistyped address fails at once.
  absl::StatusOr<std::unique_ptr<Client>> Connect(
      std::optional<KeyPair> issuer = std::nullopt) const;
  // Only if --wait was given.
  absl::Status AwaitServer() const;
  // Only a server holds keys.
  absl::StatusOr<std::unique_ptr<SigningClient>> ConnectToHolder() const;
};

}  // namespace keygrove
