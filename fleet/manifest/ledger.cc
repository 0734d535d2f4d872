#include "fleet/manifest/ledger.h"

#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"
#include "fleet/list/spreadsheet.h"
#include "fleet/list/unicode.h"

namespace keygrove {
namespace {

uint64_t RowDigest(const ManifestEntry& entry) {
  return ShortDigest(absl::StrCat(entry.params, " ", entry.format, " ", entry.recipient, " ",
                                  entry.profile))
      .first;
}

uint32_t ColumnsDigest(const ManifestEntry& entry) {
  return entry.columns.empty() ? 0 : static_cast<uint32_t>(ShortDigest(entry.columns).first);
}

}  // namespace

Ledger::Ledger(const std::set<std::string>& watched) {
  for (const std::string& id : watched) watched_.insert(Composed(id));
}

bool Ledger::Follows(const ManifestEntry& entry, const Last& last) {
  return entry.generation == last.keys &&
         (last.keys == 0 || ShortDigest(entry.supersedes).first == last.key);
}

bool Ledger::IsNext(const ManifestEntry& entry) const {
  return Follows(entry, Find(entry.device_id));
}

absl::Status Ledger::Add(const ManifestEntry& entry) {
  Last& last = devices_[ShortDigest(entry.device_id)];
  if (!Follows(entry, last)) {
    return absl::DataLossError(absl::StrCat("this key of device \"", Shown(entry.device_id),
                                            "\" neither is its first nor supersedes its last"));
  }
  last = {RowDigest(entry), ShortDigest(entry.public_key).first, last.keys + 1,
          ColumnsDigest(entry)};
  ++keys_;
  has_sealed_keys_ = has_sealed_keys_ || !entry.recipient.empty();
  if (last.keys == 1) {
    for (const std::string& form : ResavedForms(entry.device_id)) {
      if (form != entry.device_id) ++resaved_[ShortDigest(form)];
    }
  }
  const std::string composed = Composed(entry.device_id);
  if (composed != entry.device_id) uncomposed_.try_emplace(ShortDigest(composed), entry.device_id);
  if (watched_.contains(composed)) watched_keys_[entry.device_id] = entry;
  return absl::OkStatus();
}

// A manifest may have two spellings as two devices, and each then stays itself.
std::string Ledger::StoredId(const std::string& device_id) const {
  std::string composed = Composed(device_id);
  if ((composed == device_id && uncomposed_.empty()) || KeysOf(device_id) > 0) return device_id;
  if (KeysOf(composed) > 0) return composed;
  const auto other = uncomposed_.find(ShortDigest(composed));
  return other == uncomposed_.end() ? device_id : other->second;
}

uint64_t Ledger::DevicesResavedAs(const std::string& form) const {
  const Digest128 digest = ShortDigest(form);
  const auto others = resaved_.find(digest);
  return devices_.count(digest) + (others == resaved_.end() ? 0 : others->second);
}

Ledger::Last Ledger::Find(const std::string& device_id) const {
  const auto found = devices_.find(ShortDigest(device_id));
  return found == devices_.end() ? Last() : found->second;
}

uint32_t Ledger::KeysOf(const std::string& device_id) const { return Find(device_id).keys; }

const ManifestEntry& Ledger::LastOfWatched(const std::string& device_id) const {
  return watched_keys_.at(device_id);
}

bool Ledger::HasSameRow(const ManifestEntry& entry) const {
  return Find(entry.device_id).row == RowDigest(entry);
}

bool Ledger::HasSameColumns(const ManifestEntry& entry) const {
  return Find(entry.device_id).columns == ColumnsDigest(entry);
}

bool Ledger::HasSameKey(const ManifestEntry& entry) const {
  return Find(entry.device_id).key == ShortDigest(entry.public_key).first;
}

}  // namespace keygrove
