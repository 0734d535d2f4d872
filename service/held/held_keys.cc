#include "service/held/held_keys.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "keys/public/link.h"

namespace keygrove {
namespace {

void TakeFacts(const PrivateKey& key, KeyEntry& entry) {
  entry.params = key.params.name;
  entry.public_key = PublicKeyOf(key);
  entry.profile = key.profile;
  entry.range = key.range;
}

absl::Status NeedsNoRecord() { return absl::OkStatus(); }

}  // namespace

absl::StatusOr<std::unique_ptr<HeldKeys>> HeldKeys::Open(const StateFolder& state,
                                                         std::shared_ptr<const IssuerKeys> issuers,
                                                         Engine& engine) {
  KG_ASSIGN_OR_RETURN(Shelf shelf, Shelf::Open(state.held(), std::move(issuers), engine));
  KG_ASSIGN_OR_RETURN(std::unique_ptr<Logbook> logbook, Logbook::Open(state.held_database()));
  std::unique_ptr<HeldKeys> self(
      new HeldKeys({std::move(shelf), std::move(logbook), state.audit()}, state.held()));
  KG_ASSIGN_OR_RETURN(std::vector<KeyEntry> entries, self->logbook().Keys());
  for (KeyEntry& entry : entries) KG_RETURN_IF_ERROR(self->Load(std::move(entry)));
  // The database was lost, or is older than these. So no one knows whether they were disabled.
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, self->room_.shelf.Names());
  for (const std::string& name : names) {
    if (self->keys_.contains(name)) continue;
    KG_ASSIGN_OR_RETURN(const StoredKey stored, self->room_.shelf.Preview(name));
    KeyEntry entry = {.name = name, .stage = KeyEntry::Stage::kDisabled};
    TakeFacts(stored.key, entry);
    KG_RETURN_IF_ERROR(self->logbook().Put(entry));
    KG_RETURN_IF_ERROR(self->Load(std::move(entry)));
  }
  return self;
}

absl::Status HeldKeys::Load(KeyEntry entry) {
  const std::string name = entry.name;
  if (entry.stage == KeyEntry::Stage::kDestroyed) KG_RETURN_IF_ERROR(room_.shelf.Erase(name));
  if (entry.stage == KeyEntry::Stage::kArriving) {
    KG_ASSIGN_OR_RETURN(const bool has_file, room_.shelf.Has(name));
    if (!has_file) return logbook().Forget(name);
    if (entry.move.empty()) {
      entry.stage = KeyEntry::Stage::kInUse;
      KG_RETURN_IF_ERROR(logbook().Put(entry));
    }
  }
  auto key = std::make_shared<HeldKey>(room_, std::move(entry));
  const std::scoped_lock lock(mutex_);
  keys_[name] = std::move(key);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<HeldKey>> HeldKeys::Find(const std::string& name) const {
  KG_RETURN_IF_ERROR(CheckHeldKeyName(name));
  const std::scoped_lock lock(mutex_);
  if (const auto found = keys_.find(name); found != keys_.end()) return found->second;
  return absl::NotFoundError(absl::StrCat("the server holds no key \"", name, "\""));
}

std::vector<std::shared_ptr<HeldKey>> HeldKeys::All() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<HeldKey>> all;
  all.reserve(keys_.size());
  for (const auto& [name, key] : keys_) all.push_back(key);
  return all;
}

std::vector<v1::HeldKey> HeldKeys::DescribeAll() const {
  std::vector<v1::HeldKey> all;
  for (const std::shared_ptr<HeldKey>& key : All()) all.push_back(key->Describe());
  return all;
}

absl::Status HeldKeys::CheckHasRoomFor(const std::string& name) const {
  KG_RETURN_IF_ERROR(CheckHeldKeyName(name));
  const std::scoped_lock lock(mutex_);
  if (keys_.contains(name)) {
    return absl::AlreadyExistsError(absl::StrCat("the server has or had a key \"", name,
                                                 "\", and gives no name a second time"));
  }
  if (keys_.size() < kMostKeys) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("a server holds up to ", kMostKeys, " keys"));
}

absl::Status HeldKeys::CheckIsNew(const KeyEntry& entry) const {
  for (const std::shared_ptr<HeldKey>& key : All()) {
    const KeyEntry other = key->entry();
    if (other.public_key == entry.public_key && other.range.first < entry.range.end &&
        entry.range.first < other.range.end) {
      return absl::AlreadyExistsError(
          absl::StrCat("the server has or had this key already, as \"", other.name, "\""));
    }
  }
  return CheckHasRoomFor(entry.name);
}

// The entry comes before the file, so that a crash leaves no file that Load does not know.
absl::StatusOr<std::shared_ptr<HeldKey>> HeldKeys::Add(KeyEntry entry, const StoredKey& stored,
                                                       HeldKey::Recorder record) {
  const std::scoped_lock lock(coming_and_going_);
  const std::string name = entry.name;
  TakeFacts(stored.key, entry);
  std::shared_ptr<HeldKey> old = Find(name).value_or(nullptr);
  if (const KeyEntry had = old != nullptr ? old->entry() : KeyEntry{""};
      had.public_key == entry.public_key && had.range == entry.range) {
    // An earlier run of the same move has ended before its source was given up.
    if (had.stage == KeyEntry::Stage::kArriving) {
      KG_ASSIGN_OR_RETURN(const auto staged,
                          SignatureIndex::FromDecimal(old->Describe().next_index()));
      if (staged <= stored.spent) KG_RETURN_IF_ERROR(Remove(*old, NeedsNoRecord));
    } else if (had.stage != KeyEntry::Stage::kDestroyed && !CountsSignatures(stored.key.params)) {
      KG_RETURN_IF_ERROR(record());
      KG_RETURN_IF_ERROR(old->Amend([&](KeyEntry& kept) { kept.move = entry.move; }));
      return old;
    }
  }
  KG_RETURN_IF_ERROR(CheckIsNew(entry));
  KG_ASSIGN_OR_RETURN(const bool is_taken, room_.shelf.Has(name));
  if (is_taken) {
    return absl::AlreadyExistsError("the server has a file for that name; choose another");
  }
  KG_RETURN_IF_ERROR(record());
  KG_RETURN_IF_ERROR(logbook().Put(entry));
  KG_RETURN_IF_ERROR(room_.shelf.Put(name, stored));
  if (absl::Status loaded = Load(std::move(entry)); !loaded.ok()) {
    room_.shelf.Erase(name).IgnoreError();  // Otherwise the next start takes the key up.
    return loaded;
  }
  return Find(name);
}

absl::Status HeldKeys::Remove(HeldKey& key, HeldKey::Recorder record) {
  const KeyEntry before = key.entry();
  KG_RETURN_IF_ERROR(key.Destroy(record));
  const std::scoped_lock lock(mutex_);
  if (before.stage == KeyEntry::Stage::kArriving) keys_.erase(before.name);
  return absl::OkStatus();
}

absl::StatusOr<v1::HeldKey> HeldKeys::Destroy(const std::string& name, HeldKey::Recorder record) {
  const std::scoped_lock lock(coming_and_going_);
  KG_ASSIGN_OR_RETURN(const std::shared_ptr<HeldKey> key, Find(name));
  KG_RETURN_IF_ERROR(Remove(*key, record));
  return key->Describe();
}

absl::Status HeldKeys::Arrive(const std::string& name, const std::string& move,
                              HeldKey::Recorder record) {
  const std::scoped_lock lock(coming_and_going_);
  KG_ASSIGN_OR_RETURN(const std::shared_ptr<HeldKey> key, Find(name));
  return key->Arrive(move, record);
}

absl::Status HeldKeys::Tidy(std::shared_ptr<const IssuerKeys> issuers) {
  KG_RETURN_IF_ERROR(room_.shelf.Follow(std::move(issuers)));
  for (const std::shared_ptr<HeldKey>& key : All()) key->Rest();
  return logbook().Tidy();
}

}  // namespace keygrove
