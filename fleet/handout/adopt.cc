#include "fleet/handout/adopt.h"

#include <map>

#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "fleet/manifest/manifest_index.h"
#include "fleet/manifest/ownership.h"
#include "fleet/manifest/sharing.h"

namespace keygrove {
namespace {

class Adopter {
 public:
  explicit Adopter(const SealedManifest& manifest) : manifest_(manifest) {}

  absl::StatusOr<AdoptedFleet> Run() {
    KG_ASSIGN_OR_RETURN(const std::vector<FleetPosition> known,
                        Ownership::KnownPositions(manifest_.folder()));
    for (const FleetPosition& position : known) {
      if (!position.has_take()) continue;
      FleetPosition& kept = remembered_[position.key.public_key];
      if (position.take.attempt >= kept.take.attempt) kept = position;
    }
    // Nothing may be done on the word of a manifest that was not read to its end.
    KG_RETURN_IF_ERROR(manifest_.ForEach([](const ManifestLine&) { return absl::OkStatus(); }));
    KG_RETURN_IF_ERROR(manifest_.ForEach(
        [&](const ManifestLine& line) { return Reconcile(FleetKey::Of(line.entry)); }));
    for (const auto& [public_key, position] : remembered_) {
      result_.forgotten_devices.push_back(position.key.device_id);
    }
    newest_.manifest_bytes = manifest_.seal().bytes;
    KG_RETURN_IF_ERROR(Ownership::Claim(manifest_.folder(), newest_));
    return result_;
  }

 private:
  absl::Status Reconcile(const FleetKey& key) {
    ++result_.keys;
    const auto remembered = remembered_.extract(key.public_key);
    const TakeRecords records(manifest_.folder(), key);
    const absl::StatusOr<std::optional<TakeRecord>> read = records.Read();
    // A damaged record goes on refusing its own key, and must not hold up the others.
    if (absl::IsFailedPrecondition(read.status())) return absl::OkStatus();
    KG_RETURN_IF_ERROR(read.status());
    if (!read->has_value() && remembered.empty()) return absl::OkStatus();

    // Stations may be at work, so the record is read again under the key's lock.
    const std::filesystem::path path = manifest_.folder() / key.file;
    absl::StatusOr<StateFile> file = StateFile::OpenToRemove(path, nullptr);
    KG_ASSIGN_OR_RETURN(const bool has_file, Exists(path));
    if (has_file) KG_RETURN_IF_ERROR(file.status());
    KG_ASSIGN_OR_RETURN(std::optional<TakeRecord> record, records.Read());
    const bool is_forgotten = !remembered.empty() && !Covers(record, remembered.mapped().take);
    if (is_forgotten) record = remembered.mapped().take;
    if (!record.has_value() || (has_file && !record->is_final && !is_forgotten)) {
      return absl::OkStatus();
    }
    // The key goes first. A crash could otherwise leave it beside a record of a mere attempt.
    if (has_file) {
      KG_RETURN_IF_ERROR(file->Remove());
      ++result_.copies_removed;
    }
    if (is_forgotten) {
      KG_RETURN_IF_ERROR(records.Begin(*record));
      ++result_.records_restored;
    }
    if (has_file || is_forgotten || !record->is_final) KG_RETURN_IF_ERROR(records.Finish());
    ++result_.taken;
    if (record->time >= newest_.take.time) newest_ = {"", 0, key, *record};
    return absl::OkStatus();
  }

  static bool Covers(const std::optional<TakeRecord>& record, const TakeRecord& take) {
    return record.has_value() && (record->is_final || record->Reaches(take));
  }

  const SealedManifest& manifest_;
  std::map<std::string, FleetPosition> remembered_;  // By public key.
  FleetPosition newest_;
  AdoptedFleet result_;
};

}  // namespace

absl::StatusOr<AdoptedFleet> AdoptFleet(const std::filesystem::path& folder) {
  KG_RETURN_IF_ERROR(SealedManifest::Open(folder).status());
  KG_ASSIGN_OR_RETURN(const Folder top, Folder::Open(folder));
  KG_ASSIGN_OR_RETURN(const bool locked, TryLockFleet(top));
  if (!locked) return AboutFile(folder, absl::AlreadyExistsError("a run is provisioning it"));
  // Again, since a run may have ended in between.
  KG_ASSIGN_OR_RETURN(const SealedManifest manifest, SealedManifest::Open(folder));
  KG_ASSIGN_OR_RETURN(AdoptedFleet adopted, Adopter(manifest).Run());
  KG_RETURN_IF_ERROR(UpdateIndex(top));
  return adopted;
}

}  // namespace keygrove
