// Gives each device on a list exactly one key. docs/reference/fleets.md is its manual.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/client.h"
#include "fleet/provision/device_list.h"
#include "fleet/provision/provenance.h"

namespace keygrove {

struct ProvisionOptions {
  enum class Mode : uint8_t {
    kMake,
    kDryRun,
    kPlan,  // Leaves a job's parts for ProvisionPart; a later kMake takes their keys in.
  };

  Mode mode = Mode::kMake;
  ListOptions list;  // Without a path, the devices in `replace` are the list.
  std::filesystem::path folder;
  FleetTrust trust;
  v1::KeySpec base;  // The back end, threads and verification.

  // Devices that get a new key, if they still have their first, one in `supersedes` (in hex), or
  // one that was retired with that right. So the same options never replace a key twice.
  std::set<std::string> replace;
  std::set<std::string> supersedes;
  std::string reason;  // For the records of the old keys. It may be empty.

  absl::Duration patience = absl::Minutes(1);  // With a server that goes away during the work.

  bool mixes_open_keys = false;   // They may join sealed ones.
  bool takes_lookalikes = false;  // A new id may be what a spreadsheet makes of a known one.

  std::function<void(uint64_t made, uint64_t total, double fraction)> on_progress = nullptr;
  std::function<void(std::string_view)> notify = [](std::string_view) {};
  // For a notice with a cause.
  std::function<void(const absl::Status&)> advise = [](const absl::Status&) {};
  size_t seal_signature_size = 0;  // For the estimate of sealed keys' size.
};

struct ProvisionSummary {
  uint64_t listed = 0;
  uint64_t needed = 0;  // Of those, how many lacked a key or were to get a new one.
  uint64_t replaced = 0;
  uint64_t made = 0;
  absl::Duration estimate;
  uint64_t key_bytes = 0;
  // For kPlan.
  std::filesystem::path job;
  uint64_t parts = 0;

  uint64_t total_bytes = 0;  // With the keys' lines in the manifest.
};

// Fills in `summary` as far as it gets. Only kPlan takes a null client.
absl::Status Provision(Client* client, const ProvisionOptions& options, ProvisionSummary& summary);

// Whether the part has a voucher. A worker cannot tell if that is genuine.
absl::StatusOr<bool> IsPlannedByIssuer(const std::filesystem::path& job, uint64_t number);

// Makes and commits one part's keys. False if another attempt has committed that part.
// FailedPrecondition if the job has been closed. A `worker_key` signs for the keys.
absl::StatusOr<bool> ProvisionPart(Client& client, const std::filesystem::path& job,
                                   uint64_t number, const v1::KeySpec& base,
                                   const std::optional<KeyPair>& worker_key = std::nullopt);

}  // namespace keygrove
