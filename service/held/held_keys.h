// All the keys that a server holds, by their names, and how they come and go.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "service/held/held_key.h"
#include "service/layout.h"

namespace keygrove {

// Thread-safe.
class HeldKeys {
 public:
  static constexpr size_t kMostKeys = 4096;

  // Finishes or undoes what a crash has interrupted. `engine` must outlive the result.
  static absl::StatusOr<std::unique_ptr<HeldKeys>> Open(const StateFolder& state,
                                                        std::shared_ptr<const IssuerKeys> issuers,
                                                        Engine& engine);

  Logbook& logbook() const { return *room_.logbook; }
  const std::filesystem::path& folder() const { return folder_; }

  absl::StatusOr<std::shared_ptr<HeldKey>> Find(const std::string& name) const;
  std::vector<v1::HeldKey> DescribeAll() const;

  // Why no new key can have that name.
  absl::Status CheckHasRoomFor(const std::string& name) const;

  // `entry` needs only what the key does not tell. With a `move`, the key waits to arrive.
  absl::StatusOr<std::shared_ptr<HeldKey>> Add(KeyEntry entry, const StoredKey& stored,
                                               HeldKey::Recorder record);
  absl::StatusOr<v1::HeldKey> Destroy(const std::string& name, HeldKey::Recorder record);
  absl::Status Arrive(const std::string& name, const std::string& move, HeldKey::Recorder record);

  // Once a second. After a switch of the issuer it locks the keys anew.
  absl::Status Tidy(std::shared_ptr<const IssuerKeys> issuers);

 private:
  HeldKeys(Strongroom room, std::filesystem::path folder)
      : room_(std::move(room)), folder_(std::move(folder)) {}

  std::vector<std::shared_ptr<HeldKey>> All() const;
  absl::Status Load(KeyEntry entry);
  absl::Status CheckIsNew(const KeyEntry& entry) const;
  absl::Status Remove(HeldKey& key, HeldKey::Recorder record);

  const Strongroom room_;
  const std::filesystem::path folder_;
  std::mutex coming_and_going_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<HeldKey>> keys_;
};

}  // namespace keygrove
