#include "fleet/station/station.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/crypto/sha256.h"
#include "base/files/staged_file.h"
#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "client/remote/unpacker.h"
#include "fleet/devices/refusal.h"
#include "keys/sealing/sealed_file.h"

namespace keygrove {
namespace {

// An offer is void if the server has restarted since, or the station has asked again.
constexpr int kMostOffersTried = 20;

absl::StatusOr<SecretBytes> AskForKey(FleetClient& server, const std::string& device_id) {
  KG_ASSIGN_OR_RETURN(KeyPair own, KeyPair::Generate(KeyUse::kRecipient));
  v1::Recipient recipient;
  recipient.set_public_key(AsText(own.public_half().der()));
  recipient.set_omit_trailer(true);
  KG_ASSIGN_OR_RETURN(v1::TakeResponse offer, server.Take(device_id, recipient));
  v1::KeySpec spec;
  spec.set_params(offer.key().params());
  spec.set_format(offer.format());
  spec.set_profile(offer.profile());
  spec.set_portable(true);
  KG_ASSIGN_OR_RETURN(const Unpacker unpacker, Unpacker::Create(spec, std::move(own)));
  google::protobuf::RepeatedPtrField<v1::Key> keys;
  keys.Add(std::move(*offer.mutable_key()));
  KG_ASSIGN_OR_RETURN(std::vector<KeyFiles> files, unpacker.UnpackAll(keys));
  return std::move(files.at(0).private_files.at(0).content);
}

bool IsVoidOffer(const absl::Status& status) { return ReasonOf(status) == reason::kNotOffered; }

// Whether the server has said that the key is not the device's.
bool IsDisowned(const absl::Status& status) {
  return std::ranges::count(
             std::array{reason::kNotOffered, reason::kAlreadyTaken, reason::kRetired,
                        reason::kNotListed, reason::kFleetFull, reason::kStationFull},
             ReasonOf(status)) > 0;
}

absl::Status CheckIsFree(const std::filesystem::path& out) {
  if (!out.has_filename()) return absl::InvalidArgumentError("the key needs the name of a file");
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(out));
  if (!exists) return absl::OkStatus();
  return WithReason(AboutFile(out, absl::AlreadyExistsError("it exists")), reason::kFileExists);
}

// Whoever has the hidden file's lock decides what becomes of it, whichever process has written it.
absl::StatusOr<v1::DeviceRecord> SettleHidden(FleetClient& server, const std::string& device_id,
                                              const std::filesystem::path& hidden,
                                              const std::string& name) {
  KG_ASSIGN_OR_RETURN(StateFile file, StateFile::OpenToRemove(hidden, nullptr));
  KG_ASSIGN_OR_RETURN(const SecretBytes content, file.Read(kMaxSealedFileSize));
  absl::StatusOr<v1::DeviceRecord> record = server.Confirm(device_id, Sha256Hex(content.Reveal()));
  if (IsDisowned(record.status())) {
    KG_RETURN_IF_ERROR(file.Remove());
    return record;
  }
  const absl::Status status = record.ok() ? file.Rename(name) : record.status();
  if (status.ok()) return record;
  return Reworded(status, absl::StrCat(status.message(), "; the key may wait in ", Shown(hidden),
                                       ", so run the same command again"));
}

}  // namespace

absl::StatusOr<v1::DeviceRecord> TakeIntoFile(FleetClient& server, const std::string& device_id,
                                              const std::filesystem::path& out) {
  KG_RETURN_IF_ERROR(CheckIsFree(out));
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(out.parent_path() / "."));
  KG_RETURN_IF_ERROR(CheckCanWriteIn(folder, out.filename()));
  // Another server would disown the key, so it must not find it.
  const std::string request =
      absl::StrCat(server.address().server, "\n", server.address().fleet, "\n", device_id);
  const std::filesystem::path hidden =
      out.parent_path() /
      absl::StrCat(".keygrove-take-", Sha256Hex(AsBytes(request)).substr(0, 32));
  for (int tries = 1;; ++tries) {
    KG_ASSIGN_OR_RETURN(const bool is_waiting, Exists(hidden));
    if (!is_waiting) {
      KG_ASSIGN_OR_RETURN(const SecretBytes key, AskForKey(server, device_id));
      const absl::Status written = WriteNewFile(hidden, key.Reveal(), 0600);
      if (!absl::IsAlreadyExists(written)) KG_RETURN_IF_ERROR(written);
    }
    // The run that wrote it may have died before it was durable.
    if (is_waiting) KG_RETURN_IF_ERROR(folder.Sync());
    absl::StatusOr<v1::DeviceRecord> record =
        SettleHidden(server, device_id, hidden, out.filename());
    if (!IsVoidOffer(record.status()) || tries == kMostOffersTried) return record;
  }
}

absl::StatusOr<v1::DeviceRecord> ConfirmFile(FleetClient& server, const std::string& device_id,
                                             const std::filesystem::path& file) {
  KG_ASSIGN_OR_RETURN(const SecretBytes content, ReadFile(file, kMaxSealedFileSize));
  absl::StatusOr<v1::DeviceRecord> record = server.Confirm(device_id, Sha256Hex(content.Reveal()));
  if (!IsDisowned(record.status())) return record;
  return WithReason(
      AboutFile(file, absl::AlreadyExistsError("it exists, and is not the device's current key")),
      reason::kFileExists);
}

absl::StatusOr<KeyInMemory> TakeIntoMemory(FleetClient& server, const std::string& device_id) {
  for (int tries = 1;; ++tries) {
    KG_ASSIGN_OR_RETURN(SecretBytes key, AskForKey(server, device_id));
    absl::StatusOr<v1::DeviceRecord> record = server.Confirm(device_id, Sha256Hex(key.Reveal()));
    if (record.ok()) return KeyInMemory{*std::move(record), std::move(key)};
    if (!IsVoidOffer(record.status()) || tries == kMostOffersTried) return record.status();
  }
}

}  // namespace keygrove
