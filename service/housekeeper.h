// What a server does every second without being asked: it reloads its rules, ends the work that has
// lost a right, erases destroyed keys, closes idle held ones, and says whether it is ready.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "service/gate.h"
#include "service/held/held_keys.h"
#include "service/operations/operations.h"
#include "service/stations/registry.h"

namespace grpc {
class Server;
}

namespace keygrove {

class Housekeeper {
 public:
  // They must all outlive the housekeeper.
  struct Parts {
    AccessFiles& access;
    AuditLog& audit;
    CallersSeen& callers;
    DiskRoom& disk;
    Engine& engine;
    Gate& gate;
    HeldKeys& held;
    Metrics& metrics;
    Operations& operations;
    Registry& registry;
    std::vector<grpc::Server*> servers;  // The health socket's comes last.
    std::filesystem::path metrics_file;
    bool require_gpu = false;
  };

  // Returns after the first round.
  static absl::StatusOr<std::unique_ptr<Housekeeper>> Start(Parts parts);

  // Thread-safe.
  void MakeRound();

 private:
  explicit Housekeeper(Parts parts) : parts_(std::move(parts)) {}

  void EndWorkWithoutRights();
  absl::Status TendOperations(const AccessRules& rules);
  absl::Status CheckMachine();
  std::vector<const Device*> Cards() const;
  bool NeedsRestart() const;
  void Publish(const absl::Status& readiness, const AccessRules& rules);
  absl::Status Audit(DiskRoom::Purpose purpose, std::string_view event,
                     const Record& details) const;

  const Parts parts_;
  std::mutex mutex_;
  absl::Status readiness_;
  // Rights have a thread of their own, since a round may have gigabytes of keys to erase.
  std::jthread reviewer_;
  std::jthread rounds_;
};

}  // namespace keygrove
