// Keys on their way into a fleet's folder.
//
// They are written to a folder of their own, which one rename commits. That rename fails if the
// name is taken, so of several attempts at one part, on any machines, exactly one counts.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/files/folder.h"
#include "client/client.h"
#include "fleet/manifest/manifest.h"
#include "fleet/manifest/voucher.h"
#include "keygrove/v1/fleet.pb.h"

namespace keygrove {

struct DeviceKey {
  std::string line;  // For the manifest.
  std::string file_name;
  SecretBytes file;
};

// All of a device's entry that does not depend on its key.
ManifestEntry EntryFor(const v1::FleetPart& part, const v1::FleetDevice& device);

// The part's request, on top of `base`'s back end, threads and verification.
v1::KeySpec SpecFor(const v1::FleetPart& part, v1::KeySpec base);

// The same status, with Cause::kPartTooLarge if the policy has refused only the number of keys.
absl::Status ExplainRefusal(Client& client, v1::KeySpec spec, const absl::Status& refusal);

// Makes a key for each of the part's devices, and passes them on as they come, with the progress.
absl::Status MakeDeviceKeys(
    Client& client, const v1::FleetPart& part, const v1::KeySpec& base,
    const std::function<absl::Status(const v1::Progress&, absl::Span<const DeviceKey>)>& take);

class Attempt {
 public:
  static absl::StatusOr<std::unique_ptr<Attempt>> Begin(const std::filesystem::path& job);

  // Discards the keys, unopened, unless they were committed.
  ~Attempt();

  absl::Status Add(absl::Span<const DeviceKey> keys);

  // Where the keys now are. AlreadyExists if another attempt at part `number` was first.
  // A `signer` signs `voucher`, into which this puts the entries' digest.
  absl::StatusOr<std::filesystem::path> Commit(uint64_t number,
                                               const std::optional<KeyPair>& signer,
                                               Voucher voucher);

 private:
  explicit Attempt(Folder folder) : folder_(std::move(folder)) {}

  Folder folder_;
  std::string entries_;
};

}  // namespace keygrove
