// Gets keys from a service into a folder: key-000000.key, key-000000.pub and so on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "client/client.h"
#include "keys/private/passphrase.h"

namespace keygrove {

// Writes a record of a delivery, which is as durable as its keys. It may take several runs.
class Witness {
 public:
  virtual ~Witness() = default;

  // Comes first in each run. Its error stops that run.
  virtual absl::Status Begin(const std::string& request_id, const v1::KeySpec& spec) = 0;
  // What to remember of keys that are about to be stored.
  virtual std::string Describe(const v1::Progress& progress, const KeyMessages& keys) const = 0;
  // Gets what all runs have remembered, once the request can give no more keys. Unless it succeeds,
  // the request stays unfinished. It may be called again after a crash.
  virtual absl::Status Conclude(const std::string& notes) = 0;
};

struct Delivery {
  Delivery() = default;
  Delivery(const Delivery&) = delete;
  ~Delivery() { Wipe(*spec.mutable_seeds()); }

  // With no recipient, or one with no key, those keys are opened here. Others stay sealed.
  v1::KeySpec spec;
  std::filesystem::path folder;
  uint64_t first_number = 0;
  const Passphrase* passphrase = nullptr;

  // Gets progress, and each key once its files are durable. With keys from a server, the progress
  // has the audit_record that released them, also if an earlier run has fetched them.
  Client::Receiver observe = [](const v1::Progress&, const KeyMessages&) {
    return absl::OkStatus();
  };

  // The rest is for DeliverOnce.
  absl::Duration patience = absl::Minutes(1);  // With a server that cannot be reached.
  std::function<void(std::string_view)> notify = [](std::string_view) {};
  // After Client::Interrupt: whether to cancel the operation, or leave it for a later run.
  std::function<bool()> cancel_if_interrupted = [] { return false; };
  Witness* witness = nullptr;

  // Keys that are opened here get a high-water mark in this folder, and are bound to it.
  std::optional<std::filesystem::path> state_folder;
};

// Both set `stored` to how many of the request's keys the folder has got.

// One call. Keys that are lost on the way are gone.
absl::Status GenerateInto(Client& client, const Delivery& delivery, uint64_t& stored);

// An operation, which outlasts a dropped connection and a restart of the server. After a crash of
// this process the same delivery goes on where it was. No key is ever written twice.
absl::Status DeliverOnce(Client& client, const Delivery& delivery, uint64_t& stored);

}  // namespace keygrove
