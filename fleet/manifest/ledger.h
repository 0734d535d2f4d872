// Which devices have a key, as the manifest tells it. A key file may have moved on long since.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "fleet/manifest/manifest.h"

namespace keygrove {

// Takes some 50 bytes a device.
class Ledger {
 public:
  // Of the devices in `watched`, it also remembers the last entry.
  explicit Ledger(const std::set<std::string>& watched = {});

  // DataLoss unless the entry is its device's first, or supersedes its last.
  absl::Status Add(const ManifestEntry& entry);

  // Whether Add would take it.
  bool IsNext(const ManifestEntry& entry) const;

  // The id as the manifest has it. Unicode has several spellings of a letter such as "é", and a
  // device keeps the one under which it got its first key. The other methods take that spelling.
  std::string StoredId(const std::string& device_id) const;

  // How many devices with a key have this among their ResavedForms.
  uint64_t DevicesResavedAs(const std::string& form) const;

  bool has_sealed_keys() const { return has_sealed_keys_; }
  uint64_t keys() const { return keys_; }
  uint64_t devices() const { return devices_.size(); }
  uint32_t KeysOf(const std::string& device_id) const;
  const ManifestEntry& LastOfWatched(const std::string& device_id) const;

  // Whether the device's last entry has the same parameters, format, recipient and profile; the
  // same key.
  bool HasSameRow(const ManifestEntry& entry) const;
  bool HasSameKey(const ManifestEntry& entry) const;
  // Only for a notice: one change in 2^32 goes unseen.
  bool HasSameColumns(const ManifestEntry& entry) const;

 private:
  struct Last {
    uint64_t row = 0;
    uint64_t key = 0;
    uint32_t keys = 0;
    uint32_t columns = 0;
  };

  static bool Follows(const ManifestEntry& entry, const Last& last);
  Last Find(const std::string& device_id) const;

  absl::flat_hash_map<Digest128, Last> devices_;
  // The ids that are not in composed form, by that form.
  absl::flat_hash_map<Digest128, std::string> uncomposed_;
  std::set<std::string> watched_;  // In composed form.
  std::map<std::string, ManifestEntry> watched_keys_;
  // How many ids have each of the ResavedForms, not counting one that is itself that form.
  absl::flat_hash_map<Digest128, uint32_t> resaved_;
  uint64_t keys_ = 0;
  bool has_sealed_keys_ = false;
};

}  // namespace keygrove
