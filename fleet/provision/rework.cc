#include "fleet/provision/rework.h"

#include <functional>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/crypto/sha256.h"
#include "base/status_macros.h"
#include "fleet/manifest/recipients.h"
#include "fleet/manifest/take_record.h"
#include "keys/sealing/sealed_file.h"

namespace keygrove {
namespace {

std::string DeviceNamed(const std::string& id) {
  return absl::StrCat("device \"", Shown(id), "\"");
}

// Empty if a station could take it.
absl::StatusOr<std::string_view> WhyNotWaiting(const std::filesystem::path& folder,
                                               const ManifestEntry& entry) {
  KG_ASSIGN_OR_RETURN(const auto take, TakeRecords(folder, entry).ReadIfTaken());
  if (take.has_value()) return "was taken";
  KG_ASSIGN_OR_RETURN(const auto retired, Retirement::Read(folder, entry));
  if (retired.has_value()) return "was retired";
  KG_ASSIGN_OR_RETURN(const bool has_file, Exists(folder / entry.KeyFile()));
  if (!has_file) return "is missing";
  KG_ASSIGN_OR_RETURN(const SecretBytes file,
                      ReadFile(folder / entry.KeyFile(), kMaxSealedFileSize));
  return Sha256Hex(file.Reveal()) == entry.key_sha256 ? "" : "is damaged";
}

}  // namespace

absl::StatusOr<std::set<std::string>> Rework::ReadRetirements() {
  KG_ASSIGN_OR_RETURN(retired_, Retirement::ReadAll(options_.folder));
  std::erase_if(retired_, std::not_fn(&Retirement::replace));
  std::set<std::string> watched = options_.replace;
  for (const Retirement& record : retired_) watched.insert(record.device_id);
  return watched;
}

absl::Status Rework::Settle(const Ledger& ledger, const std::set<std::string>& just_replaced) {
  for (const Retirement& record : retired_) {
    if (ledger.KeysOf(record.device_id) > 0 &&
        ledger.LastOfWatched(record.device_id).public_key == record.public_key) {
      replacing_[record.device_id] = record.public_key;
    }
  }
  for (const std::string& given : options_.replace) {
    const std::string id = ledger.StoredId(given);
    if (ledger.KeysOf(id) == 0) {
      return absl::InvalidArgumentError(DeviceNamed(id) + " has no key to replace");
    }
    const ManifestEntry& last = ledger.LastOfWatched(id);
    if (ledger.KeysOf(id) == 1 || replacing_.contains(id) ||
        options_.supersedes.contains(last.public_key)) {
      replacing_[id] = last.public_key;
      named_.insert(id);
    } else if (!just_replaced.contains(id)) {
      KG_RETURN_IF_ERROR(CheckReplacementWaits(last));
    }
  }
  return absl::OkStatus();
}

// Once the replacement is gone, this is more likely a second loss than a retry.
absl::Status Rework::CheckReplacementWaits(const ManifestEntry& last) const {
  KG_ASSIGN_OR_RETURN(const std::string_view why_not, WhyNotWaiting(options_.folder, last));
  absl::Status news =
      WithCause(absl::AlreadyExistsError(absl::StrCat(
                    DeviceNamed(last.device_id), " has its replacement already, which ",
                    why_not.empty() ? "waits to be taken" : why_not)),
                Cause::kReplacedAlready, last.public_key);
  if (!why_not.empty()) return news;
  options_.advise(news);
  return absl::OkStatus();
}

absl::StatusOr<DeviceList> Rework::ListOfNamed(const Ledger& ledger) const {
  std::vector<KnownDevice> devices;
  std::set<std::string> fingerprints;
  std::set<std::string> ids;
  for (const std::string& given : options_.replace) ids.insert(ledger.StoredId(given));
  for (const std::string& id : ids) {
    const ManifestEntry& last = ledger.LastOfWatched(id);
    devices.push_back({last, options_.list.recipient});
    if (!options_.list.recipient.has_value() && !last.recipient.empty()) {
      fingerprints.insert(last.recipient);
    }
  }
  if (fingerprints.empty()) return DeviceList::Of(devices, options_.list);
  const auto recipients = FindRecipients(options_.folder, fingerprints);
  KG_RETURN_IF_ERROR(AsDamagedInput(recipients.status()));
  for (auto& [last, recipient] : devices) {
    if (last.recipient.empty()) continue;
    if (!recipients->contains(last.recipient)) {
      return WithCause(absl::FailedPreconditionError(absl::StrCat(
                           DeviceNamed(last.device_id), " has the recipient ",
                           Shown(last.recipient), ", whose public key the fleet has not kept")),
                       Cause::kRecipientNotKept);
    }
    recipient = recipients->at(last.recipient);
  }
  return DeviceList::Of(devices, options_.list);
}

absl::Status Rework::RetireNamed(const Ledger& ledger) const {
  for (const std::string& id : named_) {
    KG_RETURN_IF_ERROR(
        RetireKey(options_.folder, ledger.LastOfWatched(id), options_.reason, /*replace=*/true));
  }
  return absl::OkStatus();
}

}  // namespace keygrove
