// Tells a fleet's folder from its copies, and from what a restore has made of it.
//
// keys/owner.json names its own stamp and the fleet's position, and each take writes it anew. So a
// copy of it has the wrong stamp, and a restore that leaves it alone falls behind its position. It
// lies among the keys because a copy without those can hand nothing out. The account's log has the
// position too, which is all that guards a folder on a file system without stamps.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "fleet/manifest/account_log.h"

namespace keygrove {

// Whether it is one of the files that this header keeps, given from the fleet's top.
bool IsOwnershipFile(const std::filesystem::path& name);

// Holds the fleet's position still for as long as it lives, so stations wait for it.
class Ownership {
 public:
  // Changes nothing. FailedPrecondition with Cause::kFleetIsCopy for a copy. False for a fleet that
  // has no owner.json, because it is new or is from an earlier release.
  static absl::StatusOr<bool> Check(const std::filesystem::path& fleet);

  // These two make the same check, and then move the position on durably. `manifest_bytes` are
  // those that the caller has seen sealed. The take's record must be durable already.
  static absl::Status NoteManifest(const std::filesystem::path& fleet, uint64_t manifest_bytes);
  static absl::Status NoteTake(const std::filesystem::path& fleet, uint64_t manifest_bytes,
                               const FleetKey& key, const TakeRecord& take);

  // Every position that owner.json or this account remembers, even in a copy.
  static absl::StatusOr<std::vector<FleetPosition>> KnownPositions(
      const std::filesystem::path& fleet);

  // Makes this folder the original, at this position.
  static absl::Status Claim(const std::filesystem::path& fleet, const FleetPosition& position);

 private:
  enum class Writes : uint8_t { kNothing, kFleet, kFleetAndLog };

  Ownership(std::filesystem::path fleet, Descriptor lock, AccountLog log)
      : fleet_(std::move(fleet)), lock_(std::move(lock)), log_(std::move(log)) {}

  static absl::StatusOr<Ownership> Hold(const std::filesystem::path& fleet, Writes writes);

  absl::Status ReadOwnerFile();
  absl::Status CheckIsOriginal() const;
  absl::Status Store(FleetPosition position);

  std::filesystem::path fleet_;
  Descriptor lock_;
  AccountLog log_;
  bool has_owner_file_ = false;
  std::string stamp_;                   // The one that owner.json really has.
  std::optional<FleetPosition> owner_;  // Nothing if that file is missing or damaged.
};

}  // namespace keygrove
