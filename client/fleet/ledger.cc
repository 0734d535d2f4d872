#include "client/fleet/ledger.h"

#include "absl/strings/str_cat.h"
#include "base/file_io.h"

namespace keygrove {
namespace {

uint64_t RowDigest(const ManifestEntry& entry) {
  return ShortDigest(absl::StrCat(entry.params, " ", entry.format, " ", entry.recipient)).first;
}

}  // namespace

Ledger::Ledger(const std::set<std::string>& watched) {
  for (const std::string& id : watched) watched_[id];
}

absl::Status Ledger::Add(const ManifestEntry& entry) {
  Last& last = devices_[ShortDigest(entry.device_id)];
  if (entry.generation != last.keys ||
      (last.keys > 0 && ShortDigest(entry.supersedes).first != last.key)) {
    return absl::DataLossError(absl::StrCat("this key of device \"", Shown(entry.device_id),
                                            "\" neither is its first nor supersedes its last"));
  }
  last = {RowDigest(entry), ShortDigest(entry.public_key).first, last.keys + 1};
  if (const auto watched = watched_.find(entry.device_id); watched != watched_.end()) {
    watched->second = entry.public_key;
  }
  return absl::OkStatus();
}

Ledger::Last Ledger::Find(const std::string& device_id) const {
  const auto found = devices_.find(ShortDigest(device_id));
  return found == devices_.end() ? Last() : found->second;
}

uint32_t Ledger::KeysOf(const std::string& device_id) const { return Find(device_id).keys; }

const std::string& Ledger::PublicKeyOfWatched(const std::string& device_id) const {
  return watched_.at(device_id);
}

bool Ledger::HasSameRow(const ManifestEntry& entry) const {
  return Find(entry.device_id).row == RowDigest(entry);
}

bool Ledger::HasSameKey(const ManifestEntry& entry) const {
  return Find(entry.device_id).key == ShortDigest(entry.public_key).first;
}

}  // namespace keygrove
